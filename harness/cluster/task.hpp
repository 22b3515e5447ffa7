#pragma once

#include "harness/cluster/build_jobs.hpp"

namespace cubisect::cluster {

/// One of the Executor's jobs on its way: its builds, and then as many tries at measuring as it takes.
class Task {
 public:
  struct TaskSpec {
    std::string name;
    std::map<Turn, workspace::BuildRequest> sides;
    Measuring measuring;
    measure::Deadline deadline;
  };

  /// Takes up the jobs that the board has under its name.
  Task(TaskSpec spec, BuildJobs& builds, JobBoard& board);

  /// Whether it can stand for this wish too; it then takes on the wish's number of runs.
  [[nodiscard]] bool serves(const TaskSpec& spec);

  /// Takes in what has ended.
  void update();
  [[nodiscard]] bool over() const { return over_; }

  void advance_builds(bool needed);
  /// The slots that it could be measured from now; empty if it is not waiting for that.
  [[nodiscard]] std::vector<const workspace::Slot*> ready_slots() const;
  /// Whether it is measured only once it is the one that is waited for.
  [[nodiscard]] bool awaits_its_turn() const { return !failed_on_.empty(); }
  [[nodiscard]] JobKind kind() const { return spec_.measuring.kind(); }
  void submit(Order blank);

  /// Passes on what has come since the last call.
  void report(measure::Listener& listener, const std::function<void(const std::string&)>& note);
  /// Once it is over and reported. Throws if something other than a commit was at fault.
  [[nodiscard]] std::optional<Failure> conclude();

 private:
  void take_result(const Job& job);
  void update_builds();
  void give_up_waiting();
  [[nodiscard]] bool has_live_job() const { return taken_ < jobs_.size(); }

  TaskSpec spec_;
  BuildJobs& builder_;
  JobBoard& board_;
  std::map<Turn, std::shared_ptr<PendingBuild>> builds_;
  std::map<Turn, std::string> build_keys_;
  std::vector<JobBoard::JobPointer> jobs_;
  std::size_t taken_ = 0;  ///< The jobs before this one have ended, and are accounted for.
  std::size_t reporting_ = 0;
  std::size_t next_event_ = 0;
  std::string failed_on_;
  int runs_done_ = 0;
  int losses_ = 0;
  bool over_ = false;
  bool concluded_ = false;
  std::optional<Failure> failure_;
  std::exception_ptr error_;
};

}  // namespace cubisect::cluster
