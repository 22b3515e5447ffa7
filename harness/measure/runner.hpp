#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <variant>
#include <vector>

#include "harness/measure/executor.hpp"
#include "harness/measure/printed.hpp"
#include "harness/measure/progress.hpp"
#include "harness/measure/run.hpp"
#include "harness/process/descriptor.hpp"
#include "harness/workspace/build_proof.hpp"
#include "harness/workspace/run_proof.hpp"

namespace cubisect::measure {

/// A side whose build stands ready.
struct Ready {
  workspace::BuildRequest build;
  Turn turn;
  workspace::BuiltSlot slot;
  stats::OrderWatch order;
  std::optional<probes::Metrics> last_timed;
};

/// Takes the runs of jobs on this machine's card, which it holds meanwhile.
class Runner {
 public:
  /// `folder` is for the runs' traces, logs and `{scratch}`.
  Runner(std::filesystem::path folder, const gpu::Machine& machine, Progress& progress)
      : folder_(std::move(folder)), machine_(machine), progress_(progress) {}

  /// The slot has a new build, which needs a warm-up of its own.
  void forget(const workspace::BuiltSlot& slot) {
    warm_.erase(slot.places.build);
    proofs_.erase(slot.places.build);
  }
  /// Does nothing for a build that has had its warm-up.
  [[nodiscard]] std::optional<Failure> warm_up(Ready& ready);
  [[nodiscard]] std::optional<Failure> sample(const SampleJob& job, Ready& ready, Listener& listener);
  /// The sides have been warmed up.
  [[nodiscard]] std::optional<Failure> pair(PairJob& job, std::map<Turn, Ready>& sides, Listener& listener);

 private:
  [[nodiscard]] std::vector<process::Descriptor> hold_card(const Ready& ready);
  /// One run, once it is proven to be of the slot's code, on the card that it is filed under. See proven_run.cpp.
  [[nodiscard]] RunResult proven_run(const Ready& ready, RunSetting setting, Pass pass);
  /// `Pass::code`. See code_pass.cpp.
  [[nodiscard]] Run list_code(const Ready& ready, const KernelSought& kernel);
  [[nodiscard]] workspace::RunProof& proof_of(const Ready& ready);
  void require_own_outputs(const Ready& ready) { proof_of(ready).require_own_outputs(ready.build, ready.slot); }
  [[nodiscard]] std::variant<RunSetting, Failure> prepare(const Ready& ready);
  [[nodiscard]] RunResult run_with_retries(const Ready& ready, Pass pass = Pass::timed);
  [[nodiscard]] RunResult quiet_run(Ready& ready, Pass pass = Pass::timed);

  std::filesystem::path folder_;
  const gpu::Machine& machine_;
  Progress& progress_;
  /// By slot: the Plans that have run on its present build.
  std::map<std::string, std::set<std::string>> warm_;
  PrintedUnits units_;
  std::map<std::string, std::map<std::string, workspace::RunProof>> proofs_;  ///< Likewise by slot and Plan.
  std::map<std::string, std::set<std::string>> cards_used_;                   ///< UUIDs, by Plan.
  workspace::BuildProof build_proof_;
  bool told_of_redirection_ = false;
  bool told_of_partial_proof_ = false;
  std::string last_build_;
  bool card_stays_busy_ = false;
};

/// Gives the build its `{gpu_arch}`.
[[nodiscard]] workspace::BuildRequest for_machine(workspace::BuildRequest build, const gpu::Machine& machine);
[[nodiscard]] inspect::InspectRequest for_machine(inspect::InspectRequest request, const gpu::Machine& machine);

}  // namespace cubisect::measure
