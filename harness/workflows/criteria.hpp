#pragma once

#include <string>
#include <vector>

#include "db/commits.hpp"
#include "db/comparisons.hpp"
#include "harness/report/findings.hpp"
#include "harness/workflows/lab.hpp"

namespace cubisect::workflows {

/// What decides a comparison, and how long it may take.
struct Criteria {
  std::vector<std::string> metrics;  ///< Globs; empty for the benchmark's own.
  double threshold = 0.02;           ///< A fraction.
  int max_runs = 400;

  [[nodiscard]] const std::vector<std::string>& watched(const Subject& subject) const {
    return metrics.empty() ? subject.side.plan.benchmark.watch : metrics;
  }
};

[[nodiscard]] inline report::SeriesName name_of(const db::Series& series) {
  return {series.benchmark, series.variant, series.machine};
}

/// Takes up the interrupted search that `kind` of command began between these ends, or else starts one.
[[nodiscard]] db::Search begin_or_resume(Lab& lab, const std::string& kind, const Subject& base, const Subject& head);

/// Gives stored commits their positions along `tip`'s first-parent line.
void set_swept_branch(Lab& lab, const std::string& tip, db::LineEnd end = db::LineEnd::anywhere);

}  // namespace cubisect::workflows
