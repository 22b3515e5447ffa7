#include "harness/stats/fusion.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "harness/stats/fixed_time.hpp"

namespace cubisect::stats {
namespace {

/// The time that a kernel gave up by doing less. Batching keeps the threads, and so gives up none.
double time_given_up(const LaunchGroup& kernel) {
  const double kept = std::max(kernel.launches.head / kernel.launches.base,
                               kernel.threads.base > 0 ? kernel.threads.head / kernel.threads.base : 0);
  return std::max(0.0, std::min((1 - kept) * kernel.time.base, -kernel.time.rise()));
}

std::set<std::string> takers_among(std::span<const LaunchGroup> kernels, double threshold, double saved_ns) {
  constexpr double most_in_one_launch = 8;
  std::set<std::string> takers;
  std::set<std::string> heirs;  // They get the launches of others, as when two kernels become one template.
  double their_launches = 0;
  double lost_launches = 0;
  double uncovered_ns = 0;
  double takers_ns = 0;
  double slack_ns = 0;
  double slack_launches = 0;
  for (const LaunchGroup& kernel : kernels) {
    const bool keeps_its_count = kernel.launches.is_on_both() && (kernel.varies || !kernel.launches.differs());
    if (keeps_its_count && kernel.time.rise() >= threshold * kernel.time.base) {
      takers.insert(kernel.name());
      their_launches += kernel.launches.head;
      takers_ns += kernel.time.rise() - threshold * kernel.time.base;
    } else if (!keeps_its_count && kernel.launches.rise() > 0) {
      // What went may have gone there, as to a new name.
      lost_launches -= kernel.launches.rise();
      uncovered_ns += std::max(0.0, kernel.time.rise());
      if (kernel.launches.base > 0 && kernel.time.rise() >= threshold * kernel.time.base) {
        heirs.insert(kernel.name());
        slack_ns += threshold * kernel.time.head;
        slack_launches += kernel.launches.rise() / 100;
      }
    } else if (const double ns = keeps_its_count || kernel.launches.base == 0 ? 0 : time_given_up(kernel); ns > 0) {
      lost_launches -= kernel.launches.rise();
      uncovered_ns -= ns;
    }
  }
  // Where too few launches went for all that got slower, one of those is slower for another reason.
  const bool counts_fit = lost_launches <= most_in_one_launch * their_launches &&
                          (takers.size() == 1 ? lost_launches > 0 : lost_launches >= their_launches);
  std::set<std::string> excused = counts_fit && uncovered_ns + takers_ns < saved_ns ? takers : std::set<std::string>();
  if (lost_launches >= -slack_launches && uncovered_ns < slack_ns) {
    excused.merge(heirs);
  }
  return excused;
}

/// The clock hides how much time went, so only the counts tell: launches went, and more turns were done.
std::set<std::string> takers_in_a_fixed_time(const std::vector<LaunchGroup>& kernels, bool copies_went,
                                             double threshold) {
  std::set<std::string> takers;
  const bool one_went =
      copies_went || std::ranges::any_of(kernels, [](const LaunchGroup& kernel) { return kernel.time.head == 0; });
  for (const LaunchGroup& kernel : kernels) {
    if (one_went && kernel.time.is_on_both() && kernel.launches.rise() > 0 &&
        kernel.time_per_launch().log_ratio() >= threshold) {
      takers.insert(kernel.name());
    }
  }
  return takers;
}

}  // namespace

std::set<std::string> fused_kernels(const Comparison& comparison, const std::vector<LaunchGroup>& kernels,
                                    double saved_ns) {
  const double threshold = comparison.request.criteria.threshold;
  std::vector<LaunchGroup> groups = kernels;
  const LaunchGroup& copies = groups.emplace_back(copies_of(comparison));
  if (runs_for_a_fixed_time(comparison, kernels)) {
    return takers_in_a_fixed_time(kernels, copies.has_fewer_launches(), threshold);
  }
  std::set<std::string> fused;
  // A split is a fusion, seen from the head.
  for (const double saved : {saved_ns, 0.0}) {
    fused.merge(takers_among(std::span(groups).first(kernels.size()), threshold, saved));
    // Copies go with any port, so the gaps beside them say nothing of a fusion.
    if (copies.has_fewer_launches()) {
      fused.merge(takers_among(groups, threshold, 0));
    }
    for (LaunchGroup& group : groups) {
      for (BothSides* sides : {&group.time, &group.launches, &group.threads}) {
        std::swap(sides->base, sides->head);
      }
    }
  }
  return fused;
}

}  // namespace cubisect::stats
