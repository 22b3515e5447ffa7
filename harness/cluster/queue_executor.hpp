#pragma once

#include "harness/cluster/task.hpp"

namespace cubisect::cluster {

/// Has workers build and measure side by side: as Slurm jobs, or as processes on this machine's cards.
/// While one job is waited for, it works on those that are foreseen.
class QueueExecutor : public measure::Executor {
 public:
  QueueExecutor(const git::Repository& repository, workspace::Options options, Capacity capacity,
                measure::Progress& progress);

  [[nodiscard]] const gpu::Machine& machine() override { return machine_; }
  [[nodiscard]] workspace::Toolchain toolchain(const flags::Plan& plan) override {
    return open().workspace.builder().toolchain(plan);
  }
  [[nodiscard]] bool stays_on_one_card() const override { return false; }
  void check_cards(const device::Past& past) override { past_ = past; }
  [[nodiscard]] std::optional<Failure> run(const measure::SampleJob& job, measure::Listener& listener) override;
  [[nodiscard]] std::optional<Failure> run(measure::PairJob job, measure::Listener& listener) override;
  void inspect(const measure::InspectJob& job, measure::Listener& listener) override;
  [[nodiscard]] std::size_t foresight() const override { return 2 * capacity_.width(); }
  void foresee(const std::vector<measure::SampleJob>& jobs) override;
  void keep(std::set<std::string> content_keys) override { open().workspace.slots().keep(std::move(content_keys)); }

 private:
  /// All that needs the work folder. Work that is all stored opens none.
  struct Open {
    explicit Open(QueueExecutor& executor);

    workspace::Workspace workspace;
    /// So that Ctrl-C leaves time to cancel the jobs.
    process::SignalsDeferred deferred;
    Order blank;
    JobBoard board;
    BuildJobs builds;
    /// The one that is waited for, and then the foreseen ones.
    std::vector<std::unique_ptr<Task>> tasks;
  };

  Open& open();
  [[nodiscard]] Task::TaskSpec spec_of(const measure::SampleJob& job) const;
  [[nodiscard]] std::optional<Failure> carry_out(Task::TaskSpec spec, measure::Listener& listener);
  void line_up(Task::TaskSpec needed);
  void submit_what_fits();

  const git::Repository& repository_;
  workspace::Options options_;
  Capacity capacity_;
  measure::Progress& progress_;
  gpu::Machine machine_;
  std::optional<device::Past> past_;
  std::vector<Task::TaskSpec> foreseen_;
  std::set<std::string> noted_;
  std::optional<Open> open_;
};

}  // namespace cubisect::cluster
