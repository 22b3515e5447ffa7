#include "harness/stats/judge.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include <numeric>
#include "harness/stats/estimate.hpp"
#include "harness/stats/slow_runs.hpp"
#include "harness/stats/watch.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::stats {
namespace {

// Unpaired runs get one look, but nothing cancels the drift between them.
constexpr double unpaired_miss_for_same = 0.05;
constexpr double unpaired_miss_for_change = 0.01;

/// So that 100 against 102 reaches a threshold of 2%.
constexpr double rounding = 1e-12;

/// Turns pairs into changes, and a change back into a ratio.
class ChangeScale {
 public:
  ChangeScale(const MetricResult& result, const std::vector<std::pair<double, double>>& pairs,
              const Standard& standard = {})
      : worse_(result.better == probes::Better::higher ? -1 : 1), base_(*result.base), size_(std::abs(base_)) {
    for (const auto& [base, head] : pairs) {
      logarithmic_ = logarithmic_ && base > 0 && head > 0;
      if (base_ == 0) {
        size_ = std::max({size_, std::abs(base), std::abs(head)});
      }
    }
    if (standard.scale > 0) {
      follows_base_ = logarithmic_ && standard.scaled_base > 0;
      logarithmic_ = false;
      size_ = standard.scale * (follows_base_ ? base_ / standard.scaled_base : 1);
    }
  }

  [[nodiscard]] double change(double base, double head) const {
    if (base == head) {
      return 0;
    }
    const double size = follows_base_ ? size_ * base / base_ : size_;
    return worse_ * (logarithmic_ ? std::log(head) - std::log(base) : (head - base) / size);
  }

  /// The fraction by which the metric got worse.
  [[nodiscard]] double worsening(double change) const {
    return logarithmic_ ? worse_ * std::expm1(worse_ * change) : change;
  }

  [[nodiscard]] bool has_ratio() const { return base_ != 0 || size_ == 0; }
  [[nodiscard]] double ratio(double change) const {
    return 1 + (base_ < 0 ? -worse_ : worse_) * worsening(change) *
                   (logarithmic_ || base_ == 0 ? 1 : size_ / std::abs(base_));
  }

 private:
  double worse_;
  double base_;
  double size_;
  bool logarithmic_ = true;
  bool follows_base_ = false;
};

/// Whether one pair's noise could pass for a change.
bool is_noisy(const Summary& summary, double threshold) { return summary.noise.variance > threshold * threshold; }

/// Whether the changes so far show which alternative holds, or show well enough that neither does.
bool placed(const Summary& summary, const Alternatives& alternatives, double threshold) {
  constexpr double decisive_lead = 5.5;  // In chi-square.
  constexpr double errors_between_alternatives = 7;
  constexpr std::size_t pairs_to_stand_alone = 4;

  if (summary.pairs == 1 && is_noisy(summary, threshold)) {
    return false;
  }
  const Estimate estimate = summary.estimate();
  const double to_one = chi_square(estimate, alternatives.one);
  const double to_other = chi_square(estimate, alternatives.other);
  if (std::abs(to_one - to_other) >= decisive_lead && std::min(to_one, to_other) <= misfit) {
    return true;
  }
  const double distance = std::abs(alternatives.one.value - alternatives.other.value);
  return summary.pairs >= pairs_to_stand_alone &&
         errors_between_alternatives * std::sqrt(estimate.variance) <= distance;
}

/// Gives the verdict on a metric that a side lacks, and returns whether this is one.
bool judge_one_sided(MetricResult& result) {
  if (result.base && result.head) {
    return false;
  }
  if (!is_listed_only_if_large(result.metric)) {
    result.verdict = result.head ? Change::added : Change::removed;
  }
  return true;
}

/// Any one of many metrics can raise an alarm, so they share the risk of a change. All must agree on `same`, so that
/// needs no share.
void give_verdict(MetricResult& result, const ChangeScale& scale, const Summary& summary, double change_miss,
                  double same_miss) {
  const bool large = std::abs(scale.worsening(summary.centre)) >= std::max(result.threshold - rounding, rounding);
  const double reach = half_width(summary, large ? change_miss : same_miss);
  const double low = summary.centre - reach;
  const double high = summary.centre + reach;
  if (scale.has_ratio()) {
    result.interval = {std::min(scale.ratio(low), scale.ratio(high)), std::max(scale.ratio(low), scale.ratio(high))};
  }
  if (large && (low > 0 || high < 0)) {
    result.verdict = low > 0 ? Change::slower : Change::faster;
  } else if (!large && std::max(-scale.worsening(low), scale.worsening(high)) <= 2 * result.threshold) {
    result.verdict = Change::same;
  }
}

/// One pair says all, so there is no interval.
void judge_exactly(MetricResult& result, const ChangeScale& scale) {
  const double worsening = scale.worsening(result.summary.centre);
  result.verdict = std::abs(worsening) < std::max(result.threshold - rounding, rounding) ? Change::same
                   : worsening > 0                                                       ? Change::slower
                                                                                         : Change::faster;
}

/// For sides that differ in their share of slow runs. That test has ruled out luck, so only the size is left to judge.
void judge_by_means(MetricResult& result, const ChangeScale& scale,
                    const std::vector<std::pair<double, double>>& pairs) {
  const auto count = static_cast<double>(pairs.size());
  double base = 0;
  double head = 0;
  for (const auto& [one, other] : pairs) {
    base += one / count;
    head += other / count;
  }
  const double centre = scale.change(base, head);
  const bool head_has_more = result.slow.head > result.slow.base;
  if (std::abs(scale.worsening(centre)) < result.threshold || (centre > 0) != head_has_more || !scale.has_ratio()) {
    return;
  }
  // The change is in proportion to a count of rare events, and as uncertain as that.
  const double error =
      std::abs(centre) * std::sqrt(result.slow.base + result.slow.head) / std::abs(result.slow.head - result.slow.base);
  const auto [low, high] = std::minmax({scale.ratio(centre - 2 * error), scale.ratio(centre + 2 * error)});
  result.summary = {centre, {error * error * count, count - 1}, pairs.size()};
  result.base = base;
  result.head = head;
  result.ratio = scale.ratio(centre);
  result.interval = {low, high};
  result.verdict = head_has_more ? Change::slower : Change::faster;
  result.slow.decide = true;
}

}  // namespace

MetricResult Samples::medians(const std::string& path) const {
  const auto median_of = [](const std::vector<double>& values) {
    return values.empty() ? std::nullopt : std::optional(median(values));
  };
  const auto varies = [](const std::vector<double>& values) {
    return std::ranges::adjacent_find(values, std::not_equal_to{}) != values.end();
  };
  MetricResult result{path, unit, better, median_of(base), median_of(head)};
  result.varies = varies(base) || varies(head);
  return result;
}

void judge(MetricResult& result, const std::vector<std::pair<double, double>>& pairs, const Standard& standard) {
  if (judge_one_sided(result) || pairs.empty()) {
    return;
  }
  const ChangeScale scale(result, pairs, standard);
  result.changes.reserve(pairs.size());
  for (const auto& [base, head] : pairs) {
    result.changes.push_back(scale.change(base, head));
  }
  result.summary = summarise(result.changes);
  const Summary summary = given(result.summary, standard.prior);
  if (scale.has_ratio()) {
    result.ratio = scale.ratio(summary.centre);
  }
  if (probes::is_exact(result.metric)) {
    judge_exactly(result, scale);
  } else if (pairs.size() >= standard.min_pairs) {
    give_verdict(result, scale, summary, miss_for_change / static_cast<double>(standard.rivals), miss_for_same);
    result.slow = count_slow_runs(result);
    if (!result.moved() && shares_differ(result.slow, standard.rivals)) {
      judge_by_means(result, scale, pairs);
    }
  }
}

void judge_unpaired(MetricResult& result, const Samples& samples, std::size_t rivals) {
  if (judge_one_sided(result)) {
    return;
  }
  const ChangeScale scale(result, {{std::ranges::min(samples.base), std::ranges::min(samples.head)},
                                   {std::ranges::max(samples.base), std::ranges::max(samples.head)}});
  const auto level_of = [&](std::vector<double> values) {
    for (double& value : values) {
      value = scale.change(*result.base, value);
    }
    return summarise(values);
  };
  const Summary summary = difference(level_of(samples.base), level_of(samples.head));
  if (scale.has_ratio()) {
    result.ratio = scale.ratio(summary.centre);
  }
  if (summary.noise.freedom > 0) {
    give_verdict(result, scale, summary, unpaired_miss_for_change / static_cast<double>(rivals),
                 unpaired_miss_for_same);
  }
}

Change outcome_of(const Comparison& comparison) {
  const auto any_watched = [&](Change change) {
    return std::ranges::any_of(comparison.metrics,
                               [&](const MetricResult& result) { return result.watched && result.verdict == change; });
  };
  const bool named_is_missing = std::ranges::any_of(comparison.request.criteria.watch, [&](const std::string& glob) {
    const auto* result = comparison.find(glob);
    return glob.find('*') == std::string::npos && (result == nullptr || !result->base || !result->head);
  });
  if (any_watched(Change::slower)) {
    return Change::slower;
  }
  if (named_is_missing || any_watched(Change::undecided)) {
    return Change::undecided;
  }
  if (any_watched(Change::faster)) {
    return Change::faster;
  }
  return any_watched(Change::same) ? Change::same : Change::undecided;
}

bool concluded(const MetricResult& result, const Request& request) {
  if (result.changes.empty()) {
    return result.verdict != Change::undecided || request.goal == Goal::place;
  }
  const Summary summary = given(result.summary, request.noise);
  if (request.goal == Goal::place) {
    return placed(summary, request.alternatives, result.threshold);
  }
  if (result.slow.decide || (!result.moved() && shares_may_differ(result))) {
    return result.slow.decide;
  }
  // Where there is real noise, go on until an outlier would be outvoted.
  if (summary.pairs < fewest_for_ranks && is_noisy(summary, result.threshold)) {
    return false;
  }
  return result.verdict != Change::undecided || (request.suspected && rules_out(summary, *request.suspected));
}

bool rules_out(const Summary& summary, const Estimate& suspected) {
  const Estimate estimate = summary.estimate();
  const double near_zero = std::min(1.5 * std::sqrt(estimate.variance), std::abs(suspected.value) / 4);
  return std::abs(estimate.value) <= near_zero && chi_square(estimate, suspected) > misfit;
}

}  // namespace cubisect::stats
