#include "harness/investigate/guilty_stretches.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/base/text.hpp"
#include "harness/model/quantity.hpp"

namespace cubisect::investigate {

using search::Culprit;

double log_ratio(const Culprit& culprit) { return culprit.change.ratio > 0 ? std::log(*culprit.change.ratio) : 0; }

std::vector<GuiltyStretch> stretches_in(const search::SearchResult& result, const Culprit& whole) {
  const auto is_vague = [](const search::Range& range) {
    return range.why == search::Why::unexplained || range.why == search::Why::unfinished || !range.ratio;
  };
  if (result.verdict == search::BisectVerdict::undecided || std::ranges::any_of(result.ranges, is_vague) ||
      std::ranges::any_of(result.culprits, [](const Culprit& one) { return !one.failure.empty(); })) {
    return {};
  }
  std::vector<GuiltyStretch> stretches;
  for (const Culprit& found : result.culprits) {
    Culprit part = whole;
    std::tie(part.change, part.also, part.confirmation, part.comparison, part.reasons) =
        std::tie(found.change, found.also, found.confirmation, found.comparison, found.reasons);
    stretches.push_back({{found.commit}, std::move(part)});
  }
  for (const search::Range& range : result.ranges) {
    if (std::ranges::count(stretches, range.commits, &GuiltyStretch::nodes) == 0) {
      Culprit part = whole;
      // Alone, it has what was measured across the whole.
      if (result.ranges.size() + result.culprits.size() > 1) {
        part.change = {.metric = range.metric, .unit = range.metric == whole.change.metric ? whole.change.unit : ""};
        std::tie(part.change.ratio, part.change.interval, part.change.verdict) =
            std::tie(range.ratio, range.interval, whole.change.verdict);
        part.also.clear();
        part.reasons.clear();
      }
      stretches.push_back({range.commits, std::move(part)});
    }
  }
  // With gains among them, the parts come to more than the whole.
  for (GuiltyStretch& stretch : stretches) {
    if (!result.taken_back.empty() && log_ratio(whole) != 0) {
      stretch.measured.remarks.push_back(
          fmt::format("Other changes that came with it take some back, which leaves {}.", change(*whole.change.ratio)));
    }
  }
  return stretches;
}

std::string why_a_range(const search::SearchResult& result, const std::vector<std::string>& nodes) {
  for (const std::string& node : nodes) {
    if (const auto failure = result.failures.find(node); failure != result.failures.end()) {
      return fmt::format("Not all of those can be measured. With {}: {}.", short_hash(node), failure->second);
    }
  }
  return "The change is spread over those, or lost in the scatter between their builds.";
}

}  // namespace cubisect::investigate
