#pragma once

#include <string>
#include <vector>

#include "harness/report/bisection.hpp"
#include "harness/report/changes.hpp"
#include "harness/report/sweep.hpp"

namespace cubisect::report {

struct WrongCommit {
  SeriesName series;
  std::string commit;
  std::string what;
};

/// What `sweep --check` found.
struct NightReport {
  SweepReport sweep;
  std::vector<ListedChange> regressions;  ///< Confirmed, and never raised before.
  std::vector<ListedChange> others;       ///< The other changes among the swept commits.
  std::vector<BisectionReport> bisections;
  std::vector<WrongCommit> wrong;  ///< Each is the first of its kind.
  bool unfinished = false;         ///< The time ran out.

  /// Whether every series has a result for the newest commit.
  [[nodiscard]] bool tip_has_result() const;
};

[[nodiscard]] std::string render(const NightReport& report, Format format);

}  // namespace cubisect::report
