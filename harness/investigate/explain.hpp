#pragma once

#include <string>
#include <vector>

#include "harness/experiment/experiment.hpp"
#include "harness/model/explanation.hpp"
#include "harness/search/nightly.hpp"

// Each of these stores what it finds.
namespace cubisect::investigate {

struct ExplainRequest {
  Criteria criteria;
  int max_builds = 32;  ///< Of subsets of the hunks, for one commit in one call. With 0, it is not narrowed.
};

/// Compares the two in every selected series, and explains the largest slowdown.
[[nodiscard]] Explanation explain_commit(Experiment& experiment, const Side& base, const Side& head,
                                         const ExplainRequest& request);

// One for each commit that another command has found slower.

[[nodiscard]] std::vector<Explanation> explain_all(Experiment& experiment, const ComparisonReport& found,
                                                   const ExplainRequest& request);
[[nodiscard]] std::vector<Explanation> explain_all(Experiment& experiment, const search::BisectionReport& found,
                                                   const ExplainRequest& request);
[[nodiscard]] std::vector<Explanation> explain_all(Experiment& experiment, const search::NightlyReport& found,
                                                   const ExplainRequest& request);

}  // namespace cubisect::investigate
