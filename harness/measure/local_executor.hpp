#pragma once

#include <map>
#include <variant>

#include "harness/measure/runner.hpp"
#include "harness/workspace/workspace.hpp"

namespace cubisect::measure {

/// Builds and runs on this machine, one thing at a time, so that no build disturbs a run.
class LocalExecutor : public Executor {
 public:
  /// `tidy` is given the work folder once that is held.
  LocalExecutor(const git::Repository& repository, workspace::Options options, Progress& progress,
                workspace::OnHeld tidy)
      : repository_(repository), options_(std::move(options)), progress_(progress), tidy_(std::move(tidy)) {}

  [[nodiscard]] const gpu::Machine& machine() override;
  [[nodiscard]] workspace::Toolchain toolchain(const flags::Plan& plan) override {
    return pool().builder().toolchain(plan);
  }
  [[nodiscard]] std::optional<Failure> run(const SampleJob& job, Listener& listener) override;
  [[nodiscard]] std::optional<Failure> run(PairJob job, Listener& listener) override;
  void inspect(const InspectJob& job, Listener& listener) override;
  void keep(std::set<std::string> content_keys) override { pool().slots().keep(std::move(content_keys)); }

 private:
  /// Opened late: work that is all stored needs no work folder, and waits for no lock.
  workspace::Workspace& pool();
  Runner& runner();
  std::variant<Ready, Failure> build(const workspace::BuildRequest& wanted, Turn turn, Listener& listener);

  const git::Repository& repository_;
  workspace::Options options_;
  Progress& progress_;
  workspace::OnHeld tidy_;
  std::optional<gpu::Machine> machine_;
  std::optional<workspace::Workspace> pool_;
  std::optional<Runner> runner_;
  std::shared_ptr<inspect::KnownEnds> known_ends_;
  /// By content and build key, so that a broken commit is tried once for all benchmarks.
  std::map<std::string, Failure> broken_builds_;
};

/// Tells the user who holds the work folder.
[[nodiscard]] process::OnWait announce_wait(const std::filesystem::path& work_dir, Progress& progress);

}  // namespace cubisect::measure
