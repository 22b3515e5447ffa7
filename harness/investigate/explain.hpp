#pragma once

#include <vector>

#include "harness/experiment/experiment.hpp"
#include "harness/model/explanation.hpp"

namespace cubisect::investigate {

struct ExplainRequest {
  Criteria criteria;
  int max_builds = 24;  ///< Of subsets of the hunks, in one call.
};

/// Compares the two in every selected series, and explains the first slowdown. Stores what it finds.
[[nodiscard]] Explanation explain_commit(Experiment& experiment, const Side& base, const Side& head,
                                         const ExplainRequest& request);

}  // namespace cubisect::investigate
