#include "harness/stats/fusion.hpp"

#include <algorithm>
#include <utility>

#include "harness/stats/fixed_time.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::stats {
namespace {

/// The time that a kernel gave up by doing less. Batching keeps the threads, and so gives up none.
double time_given_up(const LaunchGroup& kernel) {
  const double kept = std::max(kernel.launches.head / kernel.launches.base,
                               kernel.threads.base > 0 ? kernel.threads.head / kernel.threads.base : 0);
  return std::max(0.0, std::min((1 - kept) * kernel.time.base, -kernel.time.rise()));
}

std::set<std::string> takers_among(const std::vector<LaunchGroup>& kernels, double threshold) {
  constexpr double most_in_one_launch = 8;
  std::set<std::string> takers;
  double their_launches = 0;
  double lost_launches = 0;
  double uncovered_ns = 0;
  for (const LaunchGroup& kernel : kernels) {
    const bool keeps_its_count = kernel.launches.is_on_both() && (kernel.varies || !kernel.launches.differs());
    if (keeps_its_count && kernel.time.rise() >= threshold * kernel.time.base) {
      takers.insert(kernel.name());
      their_launches += kernel.launches.head;
      uncovered_ns += kernel.time.rise() - threshold * kernel.time.base;
    } else if (!keeps_its_count && kernel.launches.rise() > 0) {
      // What went may have gone there, as to a new name.
      lost_launches -= kernel.launches.rise();
      uncovered_ns += std::max(0.0, kernel.time.rise());
    } else if (const double ns = keeps_its_count || kernel.launches.base == 0 ? 0 : time_given_up(kernel); ns > 0) {
      lost_launches -= kernel.launches.rise();
      uncovered_ns -= ns;
    }
  }
  // Where too few launches went for all that got slower, one of those is slower for another reason.
  const bool counts_fit = lost_launches <= most_in_one_launch * their_launches &&
                          (takers.size() == 1 ? lost_launches > 0 : lost_launches >= their_launches);
  return counts_fit && uncovered_ns < 0 ? takers : std::set<std::string>();
}

}  // namespace

std::set<std::string> fused_kernels(const Comparison& comparison, const std::vector<LaunchGroup>& kernels) {
  if (runs_for_a_fixed_time(comparison, kernels)) {
    return {};
  }
  std::vector<LaunchGroup> backwards = kernels;
  for (LaunchGroup& kernel : backwards) {
    for (BothSides* sides : {&kernel.time, &kernel.launches, &kernel.threads}) {
      std::swap(sides->base, sides->head);
    }
  }
  std::set<std::string> fused = takers_among(kernels, comparison.request.criteria.threshold);
  fused.merge(takers_among(backwards, comparison.request.criteria.threshold));
  return fused;
}

bool is_due_to_fusion(const Comparison& comparison, const MetricResult& result) {
  const auto kernel = probes::kernel_of(result.metric);
  return kernel && fused_kernels(comparison, large_kernels(comparison)).contains(*kernel);
}

}  // namespace cubisect::stats
