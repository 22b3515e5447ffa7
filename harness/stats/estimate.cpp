#include "harness/stats/estimate.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace cubisect::stats {
namespace {

/// Noise differs between commits and hours, so a comparison's own pairs must soon outweigh what was seen elsewhere.
constexpr double most_prior_freedom = 8;

Summary by_mean(const std::vector<double>& changes) {
  const auto count = static_cast<double>(changes.size());
  const double mean = std::accumulate(changes.begin(), changes.end(), 0.0) / count;
  double squares = 0;
  for (const double change : changes) {
    squares += (change - mean) * (change - mean);
  }
  return {mean, count > 1 ? Noise{squares / (count - 1), count - 1} : Noise{}, changes.size()};
}

/// Hodges and Lehmann's estimate, with a standard error from the width of Wilcoxon's signed-rank interval.
Summary by_ranks(const std::vector<double>& changes) {
  std::vector<double> midpoints;
  midpoints.reserve(changes.size() * (changes.size() + 1) / 2);
  for (std::size_t one = 0; one < changes.size(); ++one) {
    for (std::size_t other = 0; other <= one; ++other) {
      midpoints.push_back((changes[one] + changes[other]) / 2);
    }
  }
  // The interval spans 2 standard errors each way, or less where one outlier would reach into it.
  const auto count = static_cast<double>(changes.size());
  const double middle_rank = static_cast<double>(midpoints.size()) / 2;
  const double rank_error = std::sqrt(count * (count + 1) * (2 * count + 1) / 24);
  const double outside = std::max(count, std::round(middle_rank - 2 * rank_error));
  const auto low = midpoints.begin() + static_cast<std::ptrdiff_t>(outside);
  const auto high = midpoints.end() - 1 - static_cast<std::ptrdiff_t>(outside);
  std::nth_element(midpoints.begin(), low, midpoints.end());
  std::nth_element(low + 1, high, midpoints.end());
  const double error = (*high - *low) / 2 * rank_error / (middle_rank - outside - 0.5);
  // Such a width is less steady than a standard deviation, which fewer degrees of freedom make up for.
  return {median({low, high + 1}), {count * error * error, 0.7 * (count - 1)}, changes.size()};
}

}  // namespace

Summary summarise(const std::vector<double>& changes) {
  return changes.size() < fewest_for_ranks ? by_mean(changes) : by_ranks(changes);
}

Summary given(const Summary& summary, const Noise& prior) {
  return {summary.centre, pooled(summary.noise, {prior.variance, std::min(prior.freedom, most_prior_freedom)}),
          summary.pairs};
}

Summary difference(const Summary& before, const Summary& after) {
  const double one = before.estimate().variance;
  const double other = after.estimate().variance;
  double freedom = std::min(before.noise.freedom, after.noise.freedom);
  if (freedom > 0 && one + other > 0) {
    const double share = one / (one + other);
    freedom = 1 / (share * share / before.noise.freedom + (1 - share) * (1 - share) / after.noise.freedom);
  }
  return {after.centre - before.centre, {one + other, freedom}, 1};
}

Noise pooled(const Noise& one, const Noise& other) {
  const double freedom = one.freedom + other.freedom;
  if (freedom == 0) {
    return {};
  }
  return {(one.variance * one.freedom + other.variance * other.freedom) / freedom, freedom};
}

Estimate combined(const Estimate& one, const Estimate& other) {
  const double sum = one.variance + other.variance;
  if (sum == 0) {
    return {std::midpoint(one.value, other.value), 0};
  }
  return {(one.value * other.variance + other.value * one.variance) / sum, one.variance * other.variance / sum};
}

double chi_square(const Estimate& one, const Estimate& other) {
  return (one.value - other.value) * (one.value - other.value) / (one.variance + other.variance);
}

double half_width(const Summary& summary, double miss) {
  using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const boost::math::students_t_distribution<double, InDoubles> student(summary.noise.freedom);
  return quantile(complement(student, miss / 2)) * std::sqrt(summary.estimate().variance);
}

double median(std::vector<double> values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle : std::midpoint(*std::max_element(values.begin(), middle), *middle);
}

}  // namespace cubisect::stats
