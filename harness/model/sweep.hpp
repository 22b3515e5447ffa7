#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/run.hpp"

namespace cubisect {

enum class SweepStatus {
  measured,  ///< Just now.
  stored,    ///< Earlier, or through a commit that is equal under the recipe's `paths`.
  failed,
  skipped,  ///< By a rule.
  pending,  ///< Left for another time, by --dry-run or --max-time.
};

struct SweptCommit {
  std::string commit;
  std::string subject;
  SweepStatus status = SweepStatus::pending;
  std::string message;           ///< Why it failed or was skipped, or which check it fails.
  std::optional<double> median;  ///< Of the series' headline metric.

  [[nodiscard]] bool has_result() const { return status == SweepStatus::measured || status == SweepStatus::stored; }
};

struct SweptSeries {
  Series series;
  std::string metric;  ///< The one figure that a table shows for each commit.
  std::string unit;
  std::vector<SweptCommit> commits;  ///< Oldest first.
};

struct SweepReport {
  std::vector<SweptSeries> series;
  Effort effort;

  [[nodiscard]] bool has_result() const {
    return std::ranges::any_of(
        series, [](const SweptSeries& one) { return std::ranges::any_of(one.commits, &SweptCommit::has_result); });
  }
  [[nodiscard]] bool has(SweepStatus status) const {
    return std::ranges::any_of(series, [&](const SweptSeries& one) {
      return std::ranges::count(one.commits, status, &SweptCommit::status) > 0;
    });
  }
};

}  // namespace cubisect
