#include "harness/cluster/queue_executor.hpp"

#include <algorithm>

#include "harness/cluster/jobs_left.hpp"
#include "harness/measure/local_executor.hpp"

namespace cubisect::cluster {
namespace {

/// The longer nothing has happened, the less often a shared file system is asked.
std::chrono::milliseconds rest_after(double quiet_seconds, bool on_cluster) {
  return std::chrono::milliseconds(static_cast<int>(std::clamp(quiet_seconds * 50, 10.0, on_cluster ? 5000.0 : 100.0)));
}

}  // namespace

QueueExecutor::QueueExecutor(const git::Repository& repository, workspace::Options options, Capacity capacity,
                             measure::Progress& progress)
    : repository_(repository),
      options_(std::move(options)),
      capacity_(std::move(capacity)),
      progress_(progress),
      // A login node's card, if it has one, says nothing of the cluster's.
      machine_(capacity_.slurm ? gpu::describe_machine("") : gpu::describe_machine()) {}

QueueExecutor::Open::Open(QueueExecutor& executor)
    : workspace(executor.repository_, executor.options_,
                measure::announce_wait(executor.options_.work_dir, executor.progress_),
                [&](const std::filesystem::path& work_dir) {
                  if (!executor.capacity_.slurm) {
                    cancel_jobs_left(work_dir, executor.progress_);
                  }
                }),
      blank{.repository = executor.repository_.root(), .options = workspace.builder().options()},
      board(workspace.directory(), executor.capacity_, workspace.slots(), executor.progress_),
      builds(workspace, board, blank, executor.capacity_.slurm.has_value()) {}

QueueExecutor::Open& QueueExecutor::open() try {
  return open_ ? *open_ : open_.emplace(*this);
} catch (const std::system_error& error) {
  throw workspace::disk_fault(options_.work_dir, error);
}

Task::TaskSpec QueueExecutor::spec_of(const measure::SampleJob& job) const {
  return {.name = job.name,
          .sides = {{Turn::head, measure::for_machine(job.build, machine_)}},
          .measuring = {.runs = job.runs, .pass = job.pass, .kernel = job.kernel},
          .deadline = job.deadline};
}

void QueueExecutor::foresee(const std::vector<measure::SampleJob>& jobs) {
  foreseen_.clear();
  for (const measure::SampleJob& job : jobs) {
    // A build on a guess is free only where it holds up no run.
    if (job.runs > 0 || capacity_.overlaps()) {
      foreseen_.push_back(spec_of(job));
    }
  }
}

std::optional<Failure> QueueExecutor::run(const measure::SampleJob& job, measure::Listener& listener) {
  return carry_out(spec_of(job), listener);
}

std::optional<Failure> QueueExecutor::run(measure::PairJob job, measure::Listener& listener) {
  return carry_out({.name = job.name,
                    .sides = {{Turn::base, measure::for_machine(job.base, machine_)},
                              {Turn::head, measure::for_machine(job.head, machine_)}},
                    .measuring = {.comparison = job.request, .stop_if_workloads_differ = job.stop_if_workloads_differ},
                    .deadline = job.deadline},
                   listener);
}

void QueueExecutor::inspect(const measure::InspectJob& job, measure::Listener& listener) {
  const inspect::InspectRequest request = measure::for_machine(job.request, machine_);
  std::ignore = carry_out({.sides = {{Turn::base, request.commits.front()}, {Turn::head, request.commits.back()}},
                           .measuring = {.inspection = request},
                           .deadline = job.deadline},
                          listener);
}

void QueueExecutor::line_up(Task::TaskSpec needed) {
  Open& state = open();
  // The old tasks go last, so that a build which both want is never let go.
  std::vector<std::unique_ptr<Task>> old = std::exchange(state.tasks, {});
  const auto add = [&](Task::TaskSpec spec) {
    const auto serves = [&](const std::unique_ptr<Task>& task) { return task && task->serves(spec); };
    if (std::ranges::any_of(state.tasks, serves)) {
      return;
    }
    if (const auto known = std::ranges::find_if(old, serves); known != old.end()) {
      state.tasks.push_back(std::move(*known));
      return;
    }
    for (const auto& side : spec.sides) {
      if (repository_.is_worktree(side.second.commit)) {
        state.blank.worktree = side.second.commit;
      }
    }
    state.tasks.push_back(std::make_unique<Task>(std::move(spec), state.builds, state.board));
  };
  add(std::move(needed));
  std::ranges::for_each(foreseen_, add);
}

void QueueExecutor::submit_what_fits() {
  Open& state = open();
  const auto build = [&] {
    for (const auto& task : state.tasks) {
      task->advance_builds(task == state.tasks.front());
    }
  };
  std::set<const workspace::Slot*> waiting;
  for (const auto& task : state.tasks) {
    std::ranges::copy(task->ready_slots(), std::inserter(waiting, waiting.end()));
  }
  // Where builds and runs take turns, a turn of runs waits until it can fill the cards.
  if (!capacity_.overlaps() && waiting.size() < capacity_.width()) {
    build();
  }
  for (const auto& task : state.tasks) {
    const auto slots = task->ready_slots();
    // Programs write beside their binaries, so a slot serves one job at a time.
    const bool taken = std::ranges::any_of(slots, [&](const workspace::Slot* slot) { return state.board.uses(*slot); });
    const bool may_go = task == state.tasks.front() || !task->awaits_its_turn();
    if (!slots.empty() && !taken && may_go && state.board.admits(task->kind())) {
      Order order = state.blank;
      order.gpu_model = capacity_.slurm ? capacity_.slurm->gpu_model : "";
      order.check_card_against = past_;
      task->submit(std::move(order));
    }
  }
  build();
}

std::optional<Failure> QueueExecutor::carry_out(Task::TaskSpec spec, measure::Listener& listener) try {
  const auto start = std::chrono::steady_clock::now();
  line_up(std::move(spec));
  Open& state = open();
  Task& needed = *state.tasks.front();
  const auto note = [&](const std::string& text) {
    if (noted_.insert(text).second) {
      progress_.note(text);
    }
  };
  for (auto last_change = start;;
       process::pause(rest_after(measure::seconds_since(last_change), capacity_.slurm.has_value()))) {
    process::pause({});
    if (state.board.refresh()) {
      last_change = std::chrono::steady_clock::now();
    }
    for (const auto& task : state.tasks) {
      task->update();
    }
    state.board.cancel_unwanted();
    submit_what_fits();
    needed.report(listener, note);
    if (needed.over()) {
      progress_.built(measure::seconds_since(start));
      return needed.conclude();
    }
    progress_.activity(state.board.summary());
  }
} catch (const std::system_error& error) {
  throw workspace::disk_fault(options_.work_dir, error);
}

}  // namespace cubisect::cluster
