#include "harness/search/lab.hpp"

#include <algorithm>

namespace cubisect::search {

using stats::Change;
using stats::Goal;

Answer Lab::ask(stats::Request request) {
  if (wanted_) {
    return {};
  }
  request.max_runs = options_.max_runs;
  request.seed = options_.seed;
  request.round = rounds_[{request.base, request.head}]++;
  const std::string key = request.key();
  if (const auto found = evidence_.results.find(key); found != evidence_.results.end()) {
    answered_.push_back(&found->second);
    return {Answer::Kind::measured, &found->second};
  }
  if (evidence_.workload_changes.contains(key)) {
    return {Answer::Kind::workload_differs};
  }
  for (const auto& side : evidence_.failures) {
    if (side == request.base || side == request.head) {
      failed_.insert(side);
      return {Answer::Kind::failed};
    }
  }
  wanted_ = std::move(outlook_);
  wanted_->comparisons = {std::move(request)};
  return {};
}

Answer Lab::confirm(const stats::Side& base, const stats::Side& head, const Target& target) {
  for (const auto* earlier : answered_) {
    if (earlier->request.goal == Goal::confirm && earlier->request.base == base && earlier->request.head == head) {
      const auto* result = earlier->find(target.metric);
      if (result != nullptr && result->threshold == target.threshold && result->verdict != Change::undecided) {
        return {Answer::Kind::measured, earlier};
      }
    }
  }
  return ask(request(base, head, target, Goal::confirm));
}

stats::Request Lab::request(const stats::Side& base, const stats::Side& head, const Target& target, Goal goal) const {
  return {.base = base,
          .head = head,
          .watch = {target.metric},
          .threshold = target.threshold,
          .min_pairs = pairs_for_verdict,
          .goal = goal,
          .noise = noise(target.metric)};
}

stats::Noise Lab::noise(const std::string& metric) const {
  stats::Noise noise;
  for (const auto* comparison : answered_) {
    if (const auto* result = comparison->find(metric); result != nullptr && result->changes.size() > 1) {
      noise = stats::pooled(noise, stats::summarise(result->changes).noise);
    }
  }
  return noise;
}

bool Lab::measurable(const Line& line, Position position) const {
  return !line.candidates[position].facts.skipped && (failed_.empty() || !failed_.contains(line.side(position)));
}

Change Lab::sought() const { return options_.improvements ? Change::faster : Change::slower; }

Change verdict_on(const Answer& answer, const std::string& metric) {
  if (answer.result == nullptr || answer.result->runs == 0) {
    return Change::undecided;
  }
  const auto* result = answer.result->find(metric);
  return result != nullptr ? result->verdict : Change::removed;
}

}  // namespace cubisect::search
