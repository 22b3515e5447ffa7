#pragma once

#include "harness/experiment/experiment.hpp"

namespace cubisect::investigate {

/// Compares the request's sides in every selected benchmark and variant, and stores what that finds.
[[nodiscard]] ComparisonReport compare(Experiment& experiment, const Request& request);

/// Compares two subjects, by the request's criteria and least pairs. Leaves the findings to the caller.
[[nodiscard]] Comparison compare(Experiment& experiment, const Subject& base, const Subject& head, Request request);

/// The same as one step of a longer `search`, which keeps its runs.
[[nodiscard]] Comparison compare(Experiment& experiment, const Subject& base, const Subject& head, Request request,
                                 const db::Search& search);

}  // namespace cubisect::investigate
