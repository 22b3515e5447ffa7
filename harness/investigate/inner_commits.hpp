#pragma once

#include <vector>

#include "harness/investigate/bisect.hpp"

namespace cubisect::investigate {

/// What a culprit comes to, once the submodules and pins that it moves are told from its own edits and searched:
/// an entry for each guilty part. One that moves none stays as it is. `request` gives the criteria and hints.
[[nodiscard]] std::vector<search::Culprit> guilty_parts(Experiment& experiment, const flags::Target& target,
                                                        const BisectRequest& request, const search::Culprit& culprit,
                                                        const db::Search& record);

}  // namespace cubisect::investigate
