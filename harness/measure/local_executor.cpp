#include "harness/measure/local_executor.hpp"

#include <fmt/format.h>

#include <array>
#include <system_error>
#include <utility>

#include "harness/base/text.hpp"

namespace cubisect::measure {

process::OnWait announce_wait(const std::filesystem::path& work_dir, Progress& progress) {
  return [work_dir, &progress](const std::string& holder) {
    progress.note(fmt::format("waiting for {}, which is held by {}", work_dir.string(), holder));
  };
}

const gpu::Machine& LocalExecutor::machine() {
  if (!machine_) {
    machine_ = gpu::describe_machine();
  }
  return *machine_;
}

workspace::Workspace& LocalExecutor::pool() {
  if (!pool_) {
    pool_.emplace(repository_, options_, announce_wait(options_.work_dir, progress_), tidy_);
  }
  return *pool_;
}

Runner& LocalExecutor::runner() {
  if (!runner_) {
    runner_.emplace(pool().directory() / "run", machine(), progress_);
  }
  return *runner_;
}

std::variant<Ready, Failure> LocalExecutor::build(const workspace::BuildRequest& wanted, Turn turn,
                                                  Listener& listener) {
  const workspace::BuildRequest request = for_machine(wanted, machine());
  const std::string key = request.content_key + flags::build_key(request.plan, request.commit, request.gpu_arch);
  if (!broken_builds_.contains(key) || request.fresh) {
    const auto start = std::chrono::steady_clock::now();
    bool built_now = false;
    auto result = pool().build(
        request,
        [&](const std::string& stage) {
          progress_.activity(fmt::format("building {}, {}", short_hash(request.commit), stage));
        },
        [&](const workspace::BuildResult& built) {
          built_now = true;
          listener.built(turn, built);
        });
    if (auto* slot = std::get_if<workspace::BuiltSlot>(&result)) {
      if (built_now) {
        runner().forget(*slot);
        progress_.built(seconds_since(start));
      }
      return Ready{request, turn, std::move(*slot)};
    }
    broken_builds_[key] = std::get<Failure>(result);
  }
  broken_builds_[key].side = turn;
  return broken_builds_[key];
}

std::optional<Failure> LocalExecutor::run(const SampleJob& job, Listener& listener) try {
  auto built = build(job.build, Turn::head, listener);
  if (const auto* failure = std::get_if<Failure>(&built)) {
    return *failure;
  }
  return job.runs > 0 ? runner().sample(job, std::get<Ready>(built), listener) : std::nullopt;
} catch (const std::system_error& error) {
  throw workspace::disk_fault(options_.work_dir, error);
}

std::optional<Failure> LocalExecutor::run(PairJob job, Listener& listener) try {
  // The side that needs no build goes first, so that its slot is pinned before the other looks for room.
  std::array turns{Turn::base, Turn::head};
  if (pool().has(for_machine(job.head, machine()))) {
    std::swap(turns[0], turns[1]);
  }
  std::map<Turn, Ready> sides;
  for (const Turn turn : turns) {
    if (job.deadline.passed()) {
      return std::nullopt;
    }
    auto built = build(turn == Turn::base ? job.base : job.head, turn, listener);
    if (const auto* failure = std::get_if<Failure>(&built)) {
      return *failure;
    }
    if (auto failure = runner().warm_up(sides.emplace(turn, std::get<Ready>(std::move(built))).first->second)) {
      return failure;
    }
  }
  return runner().pair(job, sides, listener);
} catch (const std::system_error& error) {
  throw workspace::disk_fault(options_.work_dir, error);
}

void LocalExecutor::inspect(const InspectJob& job, Listener& listener) try {
  const inspect::InspectRequest request = for_machine(job.request, machine());
  const auto first = build(request.commits.front(), Turn::base, listener);
  const auto last = build(request.commits.back(), Turn::head, listener);
  if (std::holds_alternative<Ready>(first) && std::holds_alternative<Ready>(last)) {
    listener.inspected(inspect::inspect_kernel(
        request, std::get<Ready>(first).slot, std::get<Ready>(last).slot, pool().builder().options(),
        [&](const std::string& activity) {
          progress_.activity(activity);
          return !job.deadline.passed();
        },
        known_ends_));
  }
} catch (const std::system_error& error) {
  throw workspace::disk_fault(options_.work_dir, error);
}

}  // namespace cubisect::measure
