#pragma once

#include <string>
#include <vector>

#include "harness/report/bisection.hpp"
#include "harness/report/changes.hpp"
#include "harness/report/sweep.hpp"

namespace cubisect::report {

/// What `sweep --check` found.
struct NightReport {
  SweepReport sweep;
  std::vector<ListedChange> regressions;  ///< Confirmed, and to be raised now.
  std::vector<ListedChange> others;       ///< The other changes among the swept commits.
  std::vector<BisectionReport> bisections;
  std::vector<db::Change> wrong;  ///< Each note says which check its commit fails.
  bool undecided = false;         ///< A slowdown is suspected, and was neither confirmed nor dismissed.
  bool unfinished = false;        ///< The time ran out.

  /// Whether the newest commit has a result in every series that no rule skips, and in at least one.
  [[nodiscard]] bool tip_has_result() const;
};

[[nodiscard]] std::string render(const NightReport& report, Format format);

}  // namespace cubisect::report
