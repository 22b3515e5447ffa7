#include "harness/search/creep.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/model/moves.hpp"
#include "harness/stats/change_points.hpp"

namespace cubisect::search {
namespace {

/// The points of neighbouring commits, in one environment.
using PointPair = std::pair<std::size_t, std::size_t>;

struct Chain {
  std::size_t start = 0;
  std::vector<PointPair> plain;  ///< Where nothing is listed.
  std::vector<std::pair<PointPair, std::vector<const PlacedFinding*>>>
      listed;  ///< Across changes of the code or its flags.
};

/// A comparison has measured both ends of a dismissed step again, so their medians show how much of it is real, while
/// what the machine added has moved to the links beside it.
bool is_sound(const CommitSpan& link, const PlacedFinding& entry) {
  if (entry.finding.state != State::dismissed) {
    return !entry.stretch.overlaps(link);
  }
  const bool beside = link.head == entry.stretch.base || link.base == entry.stretch.head;
  return !beside && !entry.stretch.overlaps(link);
}

bool was_dismissed(const CommitSpan& link, const PlacedFinding& entry) {
  return entry.finding.state == State::dismissed && entry.stretch.base == link.base && entry.stretch.head == link.head;
}

Chain chain_from(const Timeline& timeline, const std::vector<PlacedFinding>& entries, std::size_t baseline) {
  const auto& trusted = timeline.trusted();
  auto base = std::ranges::lower_bound(trusted, baseline);
  Chain chain{.start = base == trusted.end() ? 0 : *base};
  for (; base != trusted.end() && std::next(base) != trusted.end(); ++base) {
    const CommitSpan ends{*base, *std::next(base)};
    std::vector<const PlacedFinding*> changes;
    bool sound = true;
    bool dismissed = false;
    bool restarts = timeline.workload_boundary(ends).has_value();
    for (const PlacedFinding& entry : entries) {
      if (entry.stretch.head < ends.base || entry.stretch.base > ends.head) {
        continue;
      }
      sound = sound && is_sound(ends, entry);
      dismissed = dismissed || was_dismissed(ends, entry);
      const bool is_real = entry.finding.state != State::dismissed ||
                           std::ranges::count(entry.finding.reasons, ReasonKind::excused, &Reason::kind) > 0;
      if (entry.stretch.overlaps(ends) && is_real && entry.finding.state != State::environment) {
        changes.push_back(&entry);
        // Only a part of it would lie in the chain.
        restarts = restarts || entry.stretch.base < chain.start;
      }
    }
    const auto link = timeline.comparable_points(ends);
    if (restarts || (!link && !changes.empty())) {
      chain = {.start = ends.head};
    } else if (link && !changes.empty()) {
      chain.listed.emplace_back(*link, std::move(changes));
    } else if (link && (sound || dismissed)) {
      chain.plain.push_back(*link);
    }
  }
  return chain;
}

double ratio_over(const PointPair& link, const std::vector<RunSummary>& values) {
  const auto& [before, after] = link;
  return values[before].median > 0 && values[after].median > 0 ? values[after].median / values[before].median : 1;
}

double plain_ratio(const Chain& chain, const std::vector<RunSummary>& values) {
  double ratio = 1;
  for (const PointPair& link : chain.plain) {
    ratio *= ratio_over(link, values);
  }
  return ratio;
}

/// A change has its own, paired ratio for each metric that it moved by the threshold; the medians tell the rest.
double listed_ratio(const Chain& chain, const MetricHistory& metric, double threshold) {
  double ratio = 1;
  std::set<const PlacedFinding*> counted;
  for (const auto& [link, changes] : chain.listed) {
    bool named = false;
    for (const PlacedFinding* entry : changes) {
      const double own = excused_ratio(entry->finding, metric.metric.path) *
                         (entry->finding.state == State::dismissed ? 1 : ratio_in(*entry, metric.metric.path));
      named = named || own != 1;
      ratio *= counted.insert(entry).second ? own : 1;
    }
    ratio *= named ? 1 : std::clamp(ratio_over(link, metric.values), 1 - threshold, 1 + threshold);
  }
  return ratio;
}

/// Along unbroken links the noise of each inner point cancels, so only the ends of each piece count.
double standard_error(const std::vector<PointPair>& links, const std::vector<RunSummary>& values) {
  std::vector<double> series;
  int pieces = 0;
  for (std::size_t n = 0; n < links.size(); ++n) {
    pieces += static_cast<int>(n == 0 || links[n].first != links[n - 1].second);
    if (values[links[n].second].median > 0) {
      series.push_back(values[links[n].second].median);
    }
  }
  return stats::series_noise(series) * std::sqrt(2.0 * pieces);
}

}  // namespace

std::optional<Creep> find_creep(const Timeline& timeline, const std::vector<PlacedFinding>& entries,
                                std::size_t baseline) {
  const Chain chain = chain_from(timeline, entries, baseline);
  if (chain.plain.size() < 2) {
    return std::nullopt;
  }
  const CommitSpan stretch{chain.start, timeline.trusted().back()};
  Creep creep{new_entry(timeline, stretch, State::suspected, {})};
  const auto thresholds = timeline.thresholds(chain.plain.front().first, chain.plain.back().second);
  for (std::size_t n = 0; n < thresholds.size(); ++n) {
    const auto& [metric, values] = timeline.history().metrics[n];
    const double ratio = plain_ratio(chain, values);
    // Where any change is a step, nothing can creep.
    if (!thresholds[n] || *thresholds[n] < timeline.threshold() || std::abs(ratio - 1) < *thresholds[n] ||
        !timeline.is_worse({metric.path, ratio})) {
      continue;
    }
    if (const double error = standard_error(chain.plain, values); std::abs(std::log(ratio)) > 4 * error) {
      creep.entry.finding.metrics.push_back(
          {metric.path, ratio, ratio / std::exp(2 * error), ratio * std::exp(2 * error)});
      creep.listed[metric.path] = listed_ratio(chain, timeline.history().metrics[n], *thresholds[n]);
    }
  }
  const bool head_is_taken = std::ranges::any_of(entries, [&](const PlacedFinding& entry) {
    return entry.finding.commit.hash == creep.entry.finding.commit.hash && entry.finding.state != State::dismissed;
  });
  if (creep.listed.empty() || head_is_taken) {
    return std::nullopt;
  }
  creep.entry.finding.note = "slow creep since " + creep.entry.finding.base.substr(0, 8);
  return creep;
}

std::optional<Finding> settle(const Creep& creep, const Comparison& ends) {
  if (ends.verdict == Verdict::failed) {
    return std::nullopt;
  }
  const double threshold = ends.request.criteria.threshold;
  std::vector<MovedMetric> held;
  for (const MovedMetric& suspected : creep.entry.finding.metrics) {
    const MetricResult* found = ends.find(suspected.metric);
    if (found == nullptr || !found->ratio || !found->interval || ends.workload_change) {
      continue;
    }
    const double listed = creep.listed.at(suspected.metric);
    const MovedMetric rest{suspected.metric, *found->ratio / listed, found->interval->low / listed,
                           found->interval->high / listed};
    if (suspected.ratio > 1 ? rest.low > 1 && rest.ratio >= 1 + threshold
                            : rest.high < 1 && rest.ratio <= 1 - threshold) {
      held.push_back(rest);
    }
  }
  Finding finding = creep.entry.finding;
  finding.state = held.empty() ? State::dismissed : State::confirmed;
  finding.metrics = held.empty() ? finding.metrics : held;
  return finding;
}

}  // namespace cubisect::search
