#pragma once

#include <optional>

#include "harness/search/lab.hpp"
#include "harness/search/verdict.hpp"

namespace cubisect::search {

struct Followed {
  Verdict findings;
  std::optional<Position> other_workload;  ///< As in `Steps`; the findings are then void.
};

/// Searches a stretch for each watched metric that moved the sought way between its ends.
[[nodiscard]] Followed follow_metrics(Lab& lab, Lines& lines, const Stretch& stretch, const stats::Comparison& ends);

/// What else the ends show: kernels that came or went, metrics that moved, and where a needed one vanished.
[[nodiscard]] Verdict other_changes(Lab& lab, const Stretch& stretch, const stats::Comparison& ends);

}  // namespace cubisect::search
