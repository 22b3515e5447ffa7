#pragma once

#include <string>

#include "harness/search/steps.hpp"

namespace cubisect::search {

/// `find_steps` for a metric without noise: it halves each gap whose ends differ. One reading of a commit serves all
/// metrics.
[[nodiscard]] Steps find_exact_steps(Replay& replay, Lines& lines, const Stretch& stretch, const MetricResult& ends,
                                     const std::string& kernel);

}  // namespace cubisect::search
