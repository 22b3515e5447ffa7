#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/report/findings.hpp"

namespace cubisect::report {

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
  SeriesName series;
  std::string metric;  ///< The one figure that a table shows for each commit.
  std::string unit;
  std::vector<SweptCommit> commits;  ///< Oldest first.
};

struct SweepReport {
  std::vector<SweptSeries> series;
  Effort effort;

  [[nodiscard]] bool has_result() const;
};

[[nodiscard]] std::string render(const SweepReport& report, Format format);

/// The JSON document, for results that add to it.
[[nodiscard]] nlohmann::ordered_json sweep_json(const SweepReport& report);

}  // namespace cubisect::report
