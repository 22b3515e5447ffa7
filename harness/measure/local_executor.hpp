#pragma once

#include <map>
#include <variant>

#include "harness/measure/executor.hpp"
#include "harness/measure/progress.hpp"
#include "harness/workspace/workspace.hpp"

namespace cubisect::measure {

/// Builds and runs on this machine, one thing at a time, so that no build disturbs a run.
class LocalExecutor : public Executor {
 public:
  LocalExecutor(const git::Repository& repository, workspace::Options options, Progress& progress)
      : repository_(repository), options_(std::move(options)), progress_(progress) {}

  [[nodiscard]] const profiling::Machine& machine() override;
  [[nodiscard]] workspace::Toolchain toolchain(const flags::Plan& plan) override { return pool().toolchain(plan); }
  [[nodiscard]] std::optional<Failure> run(const SampleJob& job, Listener& listener) override;
  [[nodiscard]] std::optional<Failure> run(PairJob job, Listener& listener) override;
  void keep(std::set<std::string> content_keys) override { pool().keep(std::move(content_keys)); }

 private:
  /// A side whose build stands ready.
  struct Ready {
    const Side* side;
    stats::Turn turn;
    workspace::BuiltSlot slot;
  };

  /// Opened late: work that is all stored needs no work folder, and waits for no lock.
  workspace::Workspace& pool();
  workspace::BuildRequest build_request(const Side& side, bool fresh);
  std::variant<Ready, Failure> build(const Side& side, stats::Turn turn, bool fresh, Listener& listener);
  std::optional<Failure> warm_up(const Ready& ready);
  std::variant<Run, Failure> quiet_run(const Ready& ready);
  std::variant<Run, Failure> run_with_retries(const Ready& ready);
  profiling::Setting setting(const Ready& ready);

  const git::Repository& repository_;
  workspace::Options options_;
  Progress& progress_;
  std::optional<profiling::Machine> machine_;
  std::optional<workspace::Workspace> pool_;
  /// By content and build key, so that a broken commit is tried once for all benchmarks.
  std::map<std::string, Failure> broken_builds_;
  /// By slot: the Plans that have run on its present build.
  std::map<std::string, std::set<std::string>> warm_;
  bool card_stays_busy_ = false;
};

}  // namespace cubisect::measure
