#include "harness/changes/creep.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "harness/stats/change_points.hpp"

namespace cubisect::changes {
namespace {

/// The points of neighbouring commits, in one environment.
using Link = std::pair<std::size_t, std::size_t>;

struct Chain {
  std::size_t start = 0;
  std::vector<Link> plain;   ///< Where no entry lies.
  std::vector<Link> listed;  ///< Across changes of the code or its flags.
};

Chain chain_from(const Timeline& timeline, const std::vector<Entry>& entries, std::size_t baseline) {
  std::vector<char> has_entry(timeline.size());
  std::vector<char> has_change(timeline.size());
  for (const auto& [change, stretch, examined] : entries) {
    for (std::size_t commit = stretch.base + 1; commit <= stretch.head; ++commit) {
      has_entry[commit] = 1;
      has_change[commit] |= static_cast<char>(change.state != state::dismissed && change.state != state::environment);
    }
  }
  const auto& trusted = timeline.trusted();
  auto base = std::ranges::lower_bound(trusted, baseline);
  Chain chain{.start = base == trusted.end() ? 0 : *base};
  for (; base != trusted.end() && std::next(base) != trusted.end(); ++base) {
    const Stretch ends{*base, *std::next(base)};
    const auto any = [&](const std::vector<char>& marks) {
      return std::ranges::count(std::span(marks).subspan(ends.base + 1, ends.head - ends.base), 1) > 0;
    };
    const auto link = timeline.comparable_points(ends);
    if (timeline.workload_boundary(ends) || (!link && any(has_change))) {
      chain = {.start = ends.head};
    } else if (link && any(has_change)) {
      chain.listed.push_back(*link);
    } else if (link && !any(has_entry)) {
      chain.plain.push_back(*link);
    }
  }
  return chain;
}

double ratio_over(const std::vector<Link>& links, const std::vector<db::Summary>& values) {
  double ratio = 1;
  for (const auto& [before, after] : links) {
    ratio *= values[before].median > 0 && values[after].median > 0 ? values[after].median / values[before].median : 1;
  }
  return ratio;
}

/// Along unbroken links the noise of each inner point cancels, so only the ends of each piece count.
double standard_error(const std::vector<Link>& links, const std::vector<db::Summary>& values) {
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

std::optional<Creep> find_creep(const Timeline& timeline, const std::vector<Entry>& entries, std::size_t baseline) {
  const Chain chain = chain_from(timeline, entries, baseline);
  if (chain.plain.size() < 2) {
    return std::nullopt;
  }
  const Stretch stretch{chain.start, timeline.trusted().back()};
  Creep creep{new_entry(timeline, stretch, state::suspected, {})};
  const auto thresholds = timeline.thresholds(chain.plain.front().first, chain.plain.back().second);
  for (std::size_t n = 0; n < thresholds.size(); ++n) {
    const auto& [metric, values] = timeline.history().metrics[n];
    const double ratio = ratio_over(chain.plain, values);
    if (!thresholds[n] || std::abs(ratio - 1) < *thresholds[n] || !timeline.is_worse({metric.path, ratio})) {
      continue;
    }
    if (const double error = standard_error(chain.plain, values); std::abs(std::log(ratio)) > 4 * error) {
      creep.entry.change.metrics.push_back(
          {metric.path, ratio, ratio / std::exp(2 * error), ratio * std::exp(2 * error)});
      creep.listed[metric.path] = ratio_over(chain.listed, values);
    }
  }
  const bool head_is_taken = std::ranges::any_of(entries, [&](const Entry& entry) {
    return entry.change.commit.hash == creep.entry.change.commit.hash && entry.change.state != state::dismissed;
  });
  if (creep.listed.empty() || head_is_taken) {
    return std::nullopt;
  }
  creep.entry.change.note = "slow creep since " + creep.entry.change.base.substr(0, 8);
  return creep;
}

}  // namespace cubisect::changes
