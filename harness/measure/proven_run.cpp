// The part of Runner that sees to it that the right code runs, on the right card.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "harness/base/error.hpp"
#include "harness/gpu/card_lock.hpp"
#include "harness/measure/runner.hpp"
#include "harness/workspace/work_folder.hpp"

namespace cubisect::measure {
namespace {

/// Returns the UUIDs under which the cards that it used are locked.
std::set<std::string> require_filed_card(const Run& run, const flags::Step& step, const gpu::Machine& machine) {
  const gpu::Machine filed = gpu::as_chosen_by(step.env, machine);
  const std::vector<gpu::Machine> used = gpu::describe_used(run.card.cards, filed);
  if (!used.empty() && std::ranges::count(used, filed.gpu_model, &gpu::Machine::gpu_model) == 0) {
    throw Error(
        fmt::format("benchmark \"{}\" ran on the {}, but was built for the {}, and would be filed under that",
                    step.name, used.front().gpu_model, filed.gpu_model),
        fmt::format("give --gpus {}, and let the program take the first card that it sees", used.front().gpu_uuid));
  }
  std::set<std::string> uuids;
  for (const gpu::Machine& card : used) {
    uuids.insert(card.gpu_uuid);
  }
  return uuids;
}

}  // namespace

workspace::RunProof& Runner::proof_of(const Ready& ready) {
  if (!proofs_.contains(ready.slot.places.build)) {
    build_proof_.require_own_sources(ready.build, ready.slot);
  }
  return proofs_[ready.slot.places.build][flags::measurement_key(ready.build.plan)];
}

std::vector<process::Descriptor> Runner::hold_card(const Ready& ready) {
  if (ready.build.plan.benchmark.only_reads()) {
    return {};
  }
  const flags::Step& step = ready.build.plan.benchmark.step;
  std::set<std::string> uuids = cards_used_[flags::measurement_key(ready.build.plan)];
  uuids.insert(gpu::as_chosen_by(step.env, machine_).gpu_uuid);
  std::vector<process::Descriptor> held;
  held.reserve(uuids.size());
  const auto on_wait = [&](const std::string& text) {
    progress_.note(text);
    progress_.activity("waiting for the card");
  };
  // In one order for all, so that no two wait for each other.
  for (const std::string& uuid : uuids) {
    held.push_back(gpu::hold_card(uuid == machine_.gpu_uuid ? machine_ : gpu::describe_machine(uuid), on_wait));
  }
  return held;
}

RunResult Runner::proven_run(const Ready& ready, RunSetting setting, Pass pass) {
  workspace::RunProof& proof = proof_of(ready);
  flags::Benchmark benchmark = proof.arrange(ready.build, ready.slot);
  flags::Variables seen = benchmark.step.env;
  seen.insert(setting.environment.begin(), setting.environment.end());
  for (const auto& [name, value] : gpu::pinned_cards(seen)) {
    benchmark.step.env[name] = value;
  }

  RunResult result = run_benchmark(benchmark, setting, pass);
  auto* run = std::get_if<Run>(&result);
  workspace::require_intact(ready.slot.folder(), run == nullptr);
  if (run == nullptr && !benchmark.only_reads() && !std::filesystem::exists(setting.log)) {
    throw site_error(fmt::format("{} was deleted during a run", setting.log.string()), "run the same command again");
  }
  if (!proof.accepts(ready.build, ready.slot, build_proof_)) {
    auto again = prepare(ready);
    if (auto* failure = std::get_if<Failure>(&again)) {
      return std::move(*failure);
    }
    return proven_run(ready, std::get<RunSetting>(std::move(again)), pass);
  }
  if (const auto& stray = proof.redirected(); stray && !std::exchange(told_of_redirection_, true)) {
    progress_.note(fmt::format("note: each commit runs its own {} in place of {}",
                               stray->own.lexically_relative(ready.slot.folder()).string(), stray->used.string()));
  }
  if (proof.is_partial() && !benchmark.only_reads() && !std::exchange(told_of_partial_proof_, true)) {
    progress_.note(
        "note: cannot see all the files that the benchmark uses, as it runs a static program or a container, or resets "
        "LD_PRELOAD; that each side runs its own commit's code is not proven");
  }
  if (run != nullptr) {
    run->profile.environment.insert(proof.environment().begin(), proof.environment().end());
    if (!run->card.cards.empty()) {
      cards_used_[flags::measurement_key(ready.build.plan)].merge(
          require_filed_card(*run, ready.build.plan.benchmark.step, machine_));
    }
  }
  return result;
}

}  // namespace cubisect::measure
