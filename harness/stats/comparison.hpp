#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/stats/request.hpp"
#include "probes/profile.hpp"

namespace cubisect::stats {

/// `slower` means worse, whichever way that is. A metric with no better direction is worse when it is higher.
enum class Change { slower, faster, same, undecided, added, removed };

[[nodiscard]] std::string_view name_of(Change change);

struct Interval {
  double low = 0;
  double high = 0;
};

struct MetricResult {
  std::string metric;
  std::string unit;
  probes::Better better = probes::Better::neither;
  std::optional<double> base;        ///< The median; none where the side lacks the metric.
  std::optional<double> head;        ///< Likewise.
  std::optional<double> ratio;       ///< Head over base, from the pairs. None if a side lacks it, or it rose from 0.
  std::optional<Interval> interval;  ///< Of the ratio, at 95% or more. None too where the pairs are too few.
  Change verdict = Change::undecided;
  bool watched = false;
  double threshold = 0;  ///< The fraction that it was judged by.
  /// For each pair, the logarithm of the ratio, signed so that worse is positive.
  /// A metric that is ever 0 or negative has the difference over the base's size instead.
  std::vector<double> changes;
  Summary summary;  ///< Of the changes.
};

/// What a comparison found.
struct Comparison {
  Request request;
  /// Over the watched metrics, the first that applies of slower, undecided, faster and same. It is undecided too where
  /// no watched metric is on both sides, or one that was asked for by name is not.
  Change outcome = Change::undecided;
  std::vector<MetricResult> metrics;   ///< All that any run gave, sorted by path.
  std::vector<std::string> unmatched;  ///< The request's globs that fit no metric.
  int runs = 0;
  int disturbed_runs = 0;

  /// Null where neither side has it.
  [[nodiscard]] const MetricResult* find(std::string_view metric) const;
  /// Whether the request spells this metric out, with no wildcard.
  [[nodiscard]] bool names(std::string_view metric) const;
};

}  // namespace cubisect::stats
