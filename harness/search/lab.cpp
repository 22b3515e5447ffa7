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

Answer Lab::confirm(const stats::Side& base, const stats::Side& head, const Target& target,
                    const std::optional<stats::Estimate>& suspected) {
  for (const auto* earlier : answered_) {
    if (earlier->request.goal == Goal::confirm && earlier->request.base == base && earlier->request.head == head) {
      const auto* result = earlier->find(target.metric);
      if (result != nullptr && result->threshold == target.threshold && result->verdict != Change::undecided) {
        return {Answer::Kind::measured, earlier};
      }
    }
  }
  auto fresh = request(base, head, target, Goal::confirm);
  fresh.suspected = suspected;
  return ask(std::move(fresh));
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

const stats::Summary& Lab::summary_of(const std::vector<const stats::Comparison*>& comparisons,
                                      const std::string& metric) const {
  const auto [entry, is_new] = evidence_.summaries.try_emplace({comparisons.back(), metric});
  if (is_new) {
    std::vector<double> changes;
    for (const auto* comparison : comparisons) {
      std::ranges::copy(comparison->find(metric)->changes, std::back_inserter(changes));
    }
    entry->second = stats::summarise(changes);
  }
  return entry->second;
}

std::map<stats::Side, stats::Summary> Lab::changes_from(const stats::Side& base, const std::string& metric) const {
  std::map<stats::Side, std::vector<const stats::Comparison*>> by_head;
  for (const auto* comparison : answered_) {
    const auto* result = comparison->find(metric);
    if (comparison->request.goal != Goal::confirm && comparison->request.base == base && result != nullptr &&
        !result->changes.empty()) {
      by_head[comparison->request.head].push_back(comparison);
    }
  }
  std::map<stats::Side, stats::Summary> summaries;
  for (const auto& [head, comparisons] : by_head) {
    summaries.emplace(head, summary_of(comparisons, metric));
  }
  return summaries;
}

stats::Noise Lab::noise(const std::string& metric) const {
  stats::Noise noise;
  for (const auto* comparison : answered_) {
    if (const auto* result = comparison->find(metric)) {
      noise = stats::pooled(noise, result->summary.noise);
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
