#include "harness/stats/estimate.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace cubisect::stats {
namespace {

/// Noise differs between commits and hours, so a comparison's own pairs must soon outweigh what was seen elsewhere.
constexpr double most_prior_freedom = 8;

/// A fifth from each end, but none of fewer than 8: those that are left must be too many to agree by luck.
std::size_t trimmed_from_each_end(std::size_t count) { return count < 3 ? 0 : (count - 3) / 5; }

}  // namespace

Summary summarise(std::vector<double> changes, const Noise& prior) {
  std::ranges::sort(changes);
  const auto cut = static_cast<std::ptrdiff_t>(trimmed_from_each_end(changes.size()));
  const auto first = changes.begin() + cut;
  const auto last = changes.end() - cut;
  const auto count = static_cast<double>(changes.size());
  const auto kept = static_cast<double>(last - first);
  const double centre = std::accumulate(first, last, 0.0) / kept;

  std::fill(changes.begin(), first, *first);
  std::fill(last, changes.end(), *(last - 1));
  const double winsorised_mean = std::accumulate(changes.begin(), changes.end(), 0.0) / count;
  double squares = 0;
  for (const double change : changes) {
    squares += (change - winsorised_mean) * (change - winsorised_mean);
  }
  const Noise own = kept > 1 ? Noise{count * squares / (kept * (kept - 1)), kept - 1} : Noise{};
  return {centre, pooled(own, {prior.variance, std::min(prior.freedom, most_prior_freedom)}), changes.size()};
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
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

}  // namespace cubisect::stats
