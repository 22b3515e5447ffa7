#include "harness/stats/noisy_metrics.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "harness/stats/estimate.hpp"

namespace cubisect::stats {
namespace {

/// A rise from this size on is followed to the limit of runs; and `same` promises less than twice as much.
constexpr double large_change = 0.1;
constexpr std::size_t most_pairs_for_same = 12;
constexpr std::size_t most_pairs_for_hint = 30;

/// Whether the changes lean one way by the threshold, though perhaps not yet clearly.
bool hints_at_change(const MetricResult& result, const Noise& prior) {
  constexpr double errors = 1.5;
  const Estimate estimate = given(result.summary, prior).estimate();
  return std::abs(estimate.value) >= std::max(std::log1p(result.threshold), errors * std::sqrt(estimate.variance));
}

bool is_loose(const MetricResult& result, const Noise& prior) {
  const Estimate estimate = given(result.summary, prior).estimate();
  return std::abs(estimate.value) + 2 * std::sqrt(estimate.variance) >
         std::log1p(2 * std::max(large_change, result.threshold));
}

bool seems_far_slower(const MetricResult& result, const Noise& prior) {
  return hints_at_change(result, prior) && result.summary.centre >= std::log1p(large_change);
}

/// Whether they lean plainly towards a rise, if need be without the one pair that a wild run may have spoilt.
bool show_rise(std::vector<double> changes, double threshold) {
  const auto stands_out = [&](double errors) {
    const Estimate estimate = summarise(changes).estimate();
    return estimate.value >= std::max(std::log1p(threshold), errors * std::sqrt(estimate.variance));
  };
  if (stands_out(2)) {
    return true;
  }
  const double usual = median(changes);
  changes.erase(std::ranges::max_element(changes, {}, [&](double change) { return std::abs(change - usual); }));
  return stands_out(3);
}

/// Proof of `same` would take many pairs, so they go only to a lean: a slight one for a rise, a plain one for a fall.
bool is_mere_noise(const MetricResult& result, const MetricResult& timed, const Noise& prior) {
  const Summary own = given(result.summary, prior);
  const Estimate both =
      combined(own.estimate(), Summary{timed.summary.centre, own.noise, timed.summary.pairs}.estimate());
  const double error = std::sqrt(both.variance);
  return is_loose(result, prior) && !seems_far_slower(result, prior) && both.value <= error &&
         both.value >= -2.5 * error;
}

}  // namespace

bool has_had_enough(const MetricResult& result, const MetricResult& timed, const Noise& prior) {
  const std::size_t pairs = result.changes.size();
  if (result.verdict != Change::undecided || pairs == 0) {
    return true;
  }
  if (timed.changes.size() > 1 && pairs < fewest_for_ranks) {
    std::vector<double> both = timed.changes;
    both.insert(both.end(), result.changes.begin(), result.changes.end());
    if (seems_far_slower(timed, {}) || show_rise(both, result.threshold)) {
      return false;
    }
    if (prior.freedom > 0 && is_mere_noise(result, timed, prior)) {
      return true;
    }
  }
  if (!hints_at_change(result, prior)) {
    return pairs >= most_pairs_for_same || !is_loose(result, prior);
  }
  return !seems_far_slower(result, prior) &&
         pairs >= (result.summary.centre > 0 ? most_pairs_for_hint : most_pairs_for_same);
}

void conclude_if_unclear(MetricResult& result, const Noise& prior) {
  if (result.verdict == Change::undecided && result.changes.size() > 1) {
    const bool is_level = std::abs(result.summary.centre) < std::log1p(result.threshold) && !is_loose(result, prior);
    result.verdict = is_level ? Change::same : Change::undecided;
    result.watched = result.watched && (is_level || seems_far_slower(result, prior));
    result.is_too_noisy = !is_level && !result.watched;
  }
}

}  // namespace cubisect::stats
