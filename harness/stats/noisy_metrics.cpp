#include "harness/stats/noisy_metrics.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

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

/// What a few untraced pairs and the timed ones say together, if that settles whether more are needed.
std::optional<bool> is_enough_with(const MetricResult& result, const Summary& timed) {
  const Summary own = given(result.summary, timed.noise);
  const Estimate both = combined(own.estimate(), Summary{timed.centre, own.noise, timed.pairs}.estimate());
  const double error = std::sqrt(both.variance);
  if (both.value >= std::max(std::log1p(result.threshold), 2 * error)) {
    return false;
  }
  // Proof of `same` would take many pairs, so they go only to a lean: a slight one for a rise, a plain one for a fall.
  const bool leans = seems_far_slower(result, timed.noise) || both.value > error || both.value < -2.5 * error;
  return is_loose(result, timed.noise) && !leans ? std::optional(true) : std::nullopt;
}

}  // namespace

bool has_had_enough(const MetricResult& result, const Summary& timed) {
  const std::size_t pairs = result.changes.size();
  const Noise& prior = timed.noise;
  if (result.verdict != Change::undecided || pairs == 0) {
    return true;
  }
  if (const auto is_enough = timed.pairs > 0 ? is_enough_with(result, timed) : std::nullopt) {
    return *is_enough;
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
