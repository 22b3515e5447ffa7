#pragma once

#include <exception>

#include "harness/cluster/job_board.hpp"
#include "harness/workspace/workspace.hpp"

namespace cubisect::cluster {

enum class BuildState { needs_job, in_job, ready, failed };

/// A build on its way through one job or several. It holds its slot for as long as anyone points to it.
struct PendingBuild {
  workspace::BuildRequest request;
  workspace::Stamp stamp;
  BuildState state = BuildState::needs_job;
  workspace::Slot* slot = nullptr;
  std::shared_ptr<const void> pin;
  JobBoard::JobPointer job;
  bool is_own_job = false;
  workspace::StepRange stretch;  ///< The next one; its end is worked out when it starts.
  std::vector<workspace::StepRecord> steps;
  std::string failed_on;  ///< The node of a failure that is yet to be seen again.
  int losses = 0;
  int fresh_starts = 0;
  std::exception_ptr error;  ///< It has failed for a reason that is not the commit's.
};

/// What is remembered of a build when it is over.
struct Built {
  std::optional<Failure> failure;
  std::string toolchain;
  std::optional<std::vector<workspace::StepRecord>> unreported_steps;
};

/// Has workers make the builds that are wanted, each once.
class BuildJobs {
 public:
  /// `blank` is an order with what all of them have in common.
  BuildJobs(workspace::Workspace& workspace, JobBoard& board, const Order& blank, bool on_cluster)
      : workspace_(workspace), board_(board), blank_(blank), on_cluster_(on_cluster) {}

  /// Starts nothing, but pins a slot that seems to hold the build already.
  [[nodiscard]] std::shared_ptr<PendingBuild> want(workspace::BuildRequest request);
  /// Takes in the result of its job, if that has ended.
  void update(PendingBuild& build);
  /// Submits its next job, if there is room. Only one that is `needed` now may take a slot that is kept, or add one.
  void advance(PendingBuild& build, bool needed);
  /// Its slot turned out to hold something else.
  void distrust(PendingBuild& build);

  [[nodiscard]] Built& outcome(const std::string& stamp_key) { return outcomes_[stamp_key]; }

 private:
  void look_for_slot(PendingBuild& build);
  void take_result(PendingBuild& build, const Job& job);
  void take_failure(PendingBuild& build, const Job& job);
  void require_like_toolchain(const flags::Plan& plan, const WorkerResult& result);
  void take_stamp(PendingBuild& build, const WorkerResult& result);
  [[nodiscard]] JobKind kind_of(const flags::Plan& plan, std::size_t step) const;

  workspace::Workspace& workspace_;
  JobBoard& board_;
  const Order& blank_;
  bool on_cluster_;
  std::map<std::string, std::weak_ptr<PendingBuild>> wanted_;
  std::map<std::string, Built> outcomes_;
  /// By what a Plan says of its compilers: the first node that built such a one, and its toolchain.
  std::map<std::set<std::string>, std::pair<std::string, std::string>> toolchains_;
};

}  // namespace cubisect::cluster
