#pragma once

#include <string>

#include "harness/experiment/experiment.hpp"
#include "harness/model/finding.hpp"
#include "harness/search/result.hpp"

// Puts what a command has found on record. The `threshold` is the command's: a change that a rewrite has brought back
// is known again within it.

namespace cubisect::investigate {

/// Returns its id. Under the recipe's `paths`, its two commits also get the results of the equal ones that were
/// measured.
std::string record(Experiment& experiment, const flags::Target& target, Finding finding, double threshold);

/// For a `compare` by hand. Only sides that are commits of one line, as they stand, say anything of that line.
void record(Experiment& experiment, const flags::Target& target, const Comparison& ends);

/// It joins the finding between these sides, whether that is stored before or after it.
void record(Experiment& experiment, const flags::Target& target, const Side& base, const Side& head,
            const Explanation& explanation);

/// For a `bisect` by hand.
void record(Experiment& experiment, const flags::Target& target, const search::SearchResult& result,
            const std::string& bad, double threshold);

/// For any bisect whose ends may hold known findings. The new ones take their series and criteria from `like`.
void record(Experiment& experiment, const flags::Target& target, const search::SearchResult& result,
            const std::string& bad, const Finding& like, double threshold);

}  // namespace cubisect::investigate
