#include "harness/stats/slow_runs.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <cmath>

#include "harness/stats/estimate.hpp"

namespace cubisect::stats {

SlowRuns count_slow_runs(const MetricResult& result) {
  // Six median distances are four standard deviations. A run that is slow by less than five thresholds would have to be
  // one in five in order to count.
  constexpr double distances = 6;
  constexpr double thresholds = 5;
  SlowRuns slow;
  const auto [least, most] = std::ranges::minmax(result.changes);
  if (result.changes.size() < fewest_for_ranks || most - least <= std::log1p(thresholds * result.threshold)) {
    return slow;
  }
  const double usual = median(result.changes);
  std::vector<double> apart = result.changes;
  std::ranges::transform(apart, apart.begin(), [&](double change) { return std::abs(change - usual); });
  const double limit = std::max(distances * median(apart), std::log1p(thresholds * result.threshold));
  for (const double change : result.changes) {
    slow.head += change - usual > limit ? 1 : 0;
    slow.base += usual - change > limit ? 1 : 0;
  }
  return slow;
}

bool shares_differ(const SlowRuns& slow, std::size_t rivals) {
  constexpr double miss = 0.004;
  return slow.base != slow.head && cdf(boost::math::binomial(slow.base + slow.head), std::min(slow.base, slow.head)) <
                                       miss / static_cast<double>(rivals);
}

bool shares_may_differ(const MetricResult& result) {
  constexpr int pairs_for_each = 14;
  constexpr int most_pairs = 100;
  const int lead = std::max(result.slow.base, result.slow.head) - 3 * std::min(result.slow.base, result.slow.head);
  return lead > 0 &&
         std::ssize(result.changes) < std::min(most_pairs, static_cast<int>(fewest_for_ranks) + pairs_for_each * lead);
}

}  // namespace cubisect::stats
