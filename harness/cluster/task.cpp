#include "harness/cluster/task.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cubisect::cluster {
namespace {

int runs_in(const Job& job) {
  int runs = 0;
  for (std::size_t n = 0; const auto event = read_event(job.folder, n); ++n) {
    runs += event->ran ? 1 : 0;
  }
  return runs;
}

/// An earlier cubisect's job that was refused the counters says nothing of today's rights.
bool has_old_refusal(const Job& job) {
  for (std::size_t n = 0; const auto event = read_event(job.folder, n); ++n) {
    if (event->ran) {
      return job.inherited && event->ran->profile.metrics.empty();
    }
  }
  return false;
}

}  // namespace

Task::Task(TaskSpec spec, BuildJobs& builds, JobBoard& board)
    : spec_(std::move(spec)), builder_(builds), board_(board), jobs_(board.named(spec_.name)) {
  // Some of an earlier cubisect's runs may be stored, and so no longer asked for. They are reported again all the same.
  if (!jobs_.empty()) {
    spec_.measuring.runs = std::max(spec_.measuring.runs, jobs_.front()->order.measuring.runs);
  }
  for (const auto& [turn, request] : spec_.sides) {
    build_keys_[turn] = (builds_[turn] = builder_.want(request))->stamp.key;
  }
}

bool Task::serves(const TaskSpec& spec) {
  if (concluded_ || spec.name.empty() || spec.name != spec_.name) {
    return false;
  }
  spec_.measuring.runs = std::max(spec_.measuring.runs, spec.measuring.runs);
  return true;
}

void Task::take_result(const Job& job) {
  if (has_old_refusal(job)) {
    return;
  }
  const bool cut_off = !job.result || job.result->fault || job.result->stale;
  const int runs = cut_off || job.result->failure ? runs_in(job) : job.order.measuring.runs;
  const bool samples = !spec_.measuring.comparison;
  runs_done_ += runs;
  if (!cut_off) {
    if (job.result->failure && board_.doubts_failure(job, failed_on_)) {
      return;
    }
    failure_ = job.result->failure;
    board_.suspect(failure_ ? "" : std::exchange(failed_on_, ""), job.result->node);
    const bool has_time_now = job.result->cut_short && job.inherited && !spec_.deadline.passed();
    over_ = failure_ || (samples ? runs_done_ >= spec_.measuring.runs : !has_time_now);
    return;
  }
  if (samples && runs_done_ >= spec_.measuring.runs) {
    over_ = true;
    return;
  }
  // Only tries that bring nothing count against it.
  losses_ = samples && runs > 0 ? 0 : losses_;
  board_.count_loss(job, losses_);
  if (job.result && job.result->stale) {
    std::ranges::for_each(builds_, [&](const auto& build) { builder_.distrust(*build.second); });
  }
}

void Task::update_builds() {
  for (const auto& [turn, build] : builds_) {
    builder_.update(*build);
    if (build->state == BuildState::failed && !over_ && !has_live_job()) {
      over_ = true;
      error_ = build->error;
      if (!error_) {
        failure_ = builder_.outcome(build->stamp.key).failure.value();
        failure_->side = turn;
      }
    }
  }
}

/// What is running may finish, and what still waits is let go.
void Task::give_up_waiting() {
  if (has_live_job() && !jobs_.back()->has_begun()) {
    jobs_.pop_back();
  }
  std::erase_if(builds_, [](const auto& build) { return !build.second->job || !build.second->job->has_begun(); });
  over_ = !has_live_job() && builds_.empty();
}

void Task::update() {
  try {
    while (!over_ && has_live_job() && !jobs_[taken_]->live) {
      take_result(*jobs_[taken_++]);
    }
  } catch (const Error&) {
    error_ = std::current_exception();
    over_ = true;
  }
  if (over_ && taken_ > 0) {
    builds_.clear();
  }
  update_builds();
  if (!over_ && spec_.deadline.passed()) {
    give_up_waiting();
  }
  const Measuring& measuring = spec_.measuring;
  over_ = over_ || (measuring.runs == 0 && !measuring.comparison && !measuring.inspection && !ready_slots().empty());
}

void Task::advance_builds(bool needed) {
  if (over_ || has_live_job() || spec_.deadline.passed()) {
    return;
  }
  for (const auto& build : builds_) {
    builder_.advance(*build.second, needed);
  }
}

std::vector<const workspace::Slot*> Task::ready_slots() const {
  std::vector<const workspace::Slot*> slots;
  if (over_ || has_live_job() || spec_.deadline.passed()) {
    return slots;
  }
  for (const auto& build : builds_) {
    if (build.second->state != BuildState::ready) {
      return {};
    }
    slots.push_back(build.second->slot);
  }
  return slots;
}

void Task::submit(Order blank) {
  Order order = std::move(blank);
  order.kind = kind();
  order.name = spec_.name;
  order.rather_not_on = failed_on_;
  order.attempt = jobs_.empty() ? 0 : jobs_.back()->order.attempt + 1;
  order.measuring = spec_.measuring;
  order.measuring.runs = std::max(0, order.measuring.runs - runs_done_);
  if (const auto left = spec_.deadline.seconds_left()) {
    order.measuring.deadline = std::time(nullptr) + std::lround(std::min(*left, 1e9)) + 1;
  }
  for (const auto& [turn, build] : builds_) {
    // A build is shared by benchmarks, so its own request may have another's Plan.
    order.leases.push_back({turn, spec_.sides.at(turn), build->slot->folder, build->slot->stamp,
                            builder_.outcome(build->stamp.key).toolchain});
  }
  jobs_.push_back(board_.submit(std::move(order)));
}

void Task::report(measure::Listener& listener, const std::function<void(const std::string&)>& note) {
  for (const auto& [turn, key] : build_keys_) {
    Built& built = builder_.outcome(key);
    if (const auto steps = std::exchange(built.unreported_steps, std::nullopt)) {
      listener.built(turn, {*steps, built.failure});
    }
  }
  for (; reporting_ < jobs_.size(); ++reporting_, next_event_ = 0) {
    for (; const auto event = read_event(jobs_[reporting_]->folder, next_event_); ++next_event_) {
      if (event->began) {
        listener.began(*event->began);
      } else if (event->ran) {
        listener.ran(event->side, *event->ran);
      } else if (event->order_effect) {
        listener.order_matters(*event->order_effect);
      } else if (event->inspected) {
        listener.inspected(*event->inspected);
      } else if (event->card_check) {
        listener.checked_card(*event->card_check);
      } else {
        note(event->note);
      }
    }
    if (jobs_[reporting_]->live) {
      return;
    }
  }
}

std::optional<Failure> Task::conclude() {
  concluded_ = true;
  for (const JobBoard::JobPointer& job : std::exchange(jobs_, {})) {
    if (!job->live) {
      board_.remove(job);
    }
  }
  if (error_) {
    std::rethrow_exception(error_);
  }
  return failure_;
}

}  // namespace cubisect::cluster
