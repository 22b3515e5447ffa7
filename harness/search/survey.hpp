#pragma once

#include <string>
#include <vector>

#include "harness/search/lab.hpp"
#include "harness/search/verdict.hpp"

namespace cubisect::search {

/// Which metrics a survey is about.
struct Focus {
  std::vector<std::string> watch;
  double threshold = 0;
};

struct Survey {
  Verdict findings;
  std::vector<Commit> unseen;  ///< Candidates at either end of a branch whose effect could not be measured.
};

/// Searches the line from the start to BAD: each part that has one workload on its own, and the boundaries between.
[[nodiscard]] Verdict survey_range(Lab& lab, Lines& lines, const Line& line);

/// The same for each branch that a candidate merges.
[[nodiscard]] Survey survey_branches(Lab& lab, Lines& lines, const Candidate& candidate, const Focus& focus);

}  // namespace cubisect::search
