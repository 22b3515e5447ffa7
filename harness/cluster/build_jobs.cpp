#include "harness/cluster/build_jobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "harness/base/error.hpp"

namespace cubisect::cluster {
namespace {

void start_over(PendingBuild& build) {
  build.stretch = {.clean = true};
  build.steps.clear();
}

}  // namespace

std::shared_ptr<PendingBuild> BuildJobs::want(workspace::BuildRequest request) {
  workspace::Stamp stamp = workspace_.builder().stamp_for(request);
  std::erase_if(wanted_, [](const auto& entry) { return entry.second.expired(); });
  if (!request.fresh && wanted_.contains(stamp.key)) {
    return wanted_.at(stamp.key).lock();
  }
  auto build = std::make_shared<PendingBuild>(PendingBuild{.request = std::move(request), .stamp = std::move(stamp)});
  if (!build->request.fresh) {
    wanted_[build->stamp.key] = build;
    look_for_slot(*build);
  }
  return build;
}

void BuildJobs::look_for_slot(PendingBuild& build) {
  if (outcome(build.stamp.key).failure) {
    build.state = BuildState::failed;
    return;
  }
  // An earlier cubisect's job, or one that we gave up: what it leaves is seen on the disk.
  for (const JobBoard::JobPointer& job : board_.named(build.stamp.key)) {
    if (job->live) {
      build.job = job;
      build.state = BuildState::in_job;
      return;
    }
  }
  if (build.slot = workspace_.slots().find(build.stamp.key); build.slot != nullptr) {
    build.pin = workspace::pin(*build.slot);
    build.state = build.slot->confirmed ? BuildState::ready : BuildState::needs_job;
  }
}

JobKind BuildJobs::kind_of(const flags::Plan& plan, std::size_t step) const {
  return on_cluster_ && step < plan.build.size() && plan.build[step].on_driver ? JobKind::driver_build : JobKind::build;
}

void BuildJobs::advance(PendingBuild& build, bool needed) {
  if (build.state != BuildState::needs_job || (!build.failed_on.empty() && !needed)) {
    return;
  }
  const flags::Plan& plan = build.request.plan;
  Order order = blank_;
  order.name = build.stamp.key;
  // Only the machines that build can tell whether their compilers have changed. So they write the stamp too, as
  // if that were one more step.
  order.building.only_confirm =
      build.slot != nullptr && build.slot->stamp.key == build.stamp.key && !build.request.fresh;
  order.kind = order.building.only_confirm ? JobKind::build : kind_of(plan, build.stretch.first);
  order.rather_not_on = build.failed_on;
  if (!board_.admits(order.kind) || (build.slot == nullptr && !needed && !workspace_.slots().has_spare())) {
    return;
  }
  if (build.slot == nullptr) {
    build.slot = &workspace_.slots().choose(build.stamp, order.options.incremental);
    build.pin = workspace::pin(*build.slot);
  }
  if (!order.building.only_confirm) {
    build.slot->stamp = {};
    build.stretch.end = build.stretch.first;
    while (build.stretch.end <= plan.build.size() && kind_of(plan, build.stretch.end) == order.kind) {
      ++build.stretch.end;
    }
  }
  order.building.stretch = build.stretch;
  order.leases = {{.request = build.request, .slot = build.slot->folder, .stamp = build.stamp}};
  build.job = board_.submit(std::move(order));
  build.is_own_job = true;
  build.state = BuildState::in_job;
}

void BuildJobs::update(PendingBuild& build) {
  if (build.state != BuildState::in_job || build.job->live) {
    return;
  }
  const JobBoard::JobPointer job = std::exchange(build.job, nullptr);
  build.state = BuildState::needs_job;
  if (!std::exchange(build.is_own_job, false)) {
    look_for_slot(build);
    return;
  }
  try {
    take_result(build, *job);
  } catch (const Error&) {
    build.error = std::current_exception();
    build.state = BuildState::failed;
  }
}

void BuildJobs::take_result(PendingBuild& build, const Job& job) {
  if (!job.result || job.result->fault) {
    board_.count_loss(job, build.losses);
    start_over(build);
    return;
  }
  const WorkerResult& result = *job.result;
  build.steps.insert(build.steps.end(), result.build.steps.begin(), result.build.steps.end());
  if (result.build.failure) {
    take_failure(build, job);
    return;
  }
  if (job.order.kind == JobKind::build) {
    require_like_toolchain(build.request.plan, result);
  }
  if (result.stamp) {
    take_stamp(build, result);
    if (!job.order.building.only_confirm) {
      outcome(build.stamp.key).unreported_steps = std::move(build.steps);
    }
  } else {
    build.slot->stamp = {};
    build.stretch.first = job.order.building.only_confirm ? 0 : build.stretch.end;
  }
}

void BuildJobs::take_failure(PendingBuild& build, const Job& job) {
  const Failure& failure = *job.result->build.failure;
  // The first stretch sees to both of these itself.
  const auto& steps = build.request.plan.build;
  const auto step = std::ranges::find(steps, failure.stage, &flags::Step::name);
  const bool has_tries =
      job.result->build.may_start_over && step != steps.end() && build.fresh_starts++ < step->retries;
  if (has_tries || (build.stretch.first > 0 && blank_.options.incremental && !build.stretch.clean)) {
    start_over(build);
    return;
  }
  if (board_.doubts_failure(job, build.failed_on)) {
    start_over(build);
    return;
  }
  outcome(build.stamp.key) = {.failure = failure, .unreported_steps = build.steps};
  build.state = BuildState::failed;
}

void BuildJobs::require_like_toolchain(const flags::Plan& plan, const WorkerResult& result) {
  // These are the ways in which a rule may choose another compiler on purpose.
  std::set<std::string> choices{workspace_.builder().toolchain(plan).fingerprint, plan.activate};
  for (const flags::Step& step : plan.build) {
    choices.insert(step.wrapper.begin(), step.wrapper.end());
    if (step.env.contains("PATH")) {
      choices.insert(step.env.at("PATH"));
    }
  }
  const auto& [node, toolchain] = toolchains_.try_emplace(choices, result.node, result.toolchain).first->second;
  if (toolchain != result.toolchain) {
    throw site_error(
        fmt::format("the compilers differ between builds, so these cannot be compared\non {}:\n{}on {}:\n{}", node,
                    toolchain, result.node, result.toolchain),
        "keep builds to like nodes with slurm.build.options; after an upgrade, run the same command again");
  }
}

void BuildJobs::take_stamp(PendingBuild& build, const WorkerResult& result) {
  board_.suspect(std::exchange(build.failed_on, ""), result.node);
  build.slot->stamp = *result.stamp;
  build.slot->confirmed = true;
  build.pin = workspace::pin(*build.slot);
  build.state = BuildState::ready;
  Built& built = outcome(build.stamp.key);
  built.failure.reset();
  built.toolchain = result.toolchain;
}

void BuildJobs::distrust(PendingBuild& build) {
  if (build.state == BuildState::ready) {
    workspace::read_stamp(*build.slot);
    build.stretch = {};
    build.state = BuildState::needs_job;
  }
}

}  // namespace cubisect::cluster
