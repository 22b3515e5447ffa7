#pragma once

#include "harness/investigate/bisect.hpp"

namespace cubisect::investigate {

/// Looks for a GOOD among so many first parents of the request's BAD, and then bisects from it.
[[nodiscard]] search::BisectionReport bisect_without_good(Experiment& experiment, const BisectRequest& request,
                                                          int limit);

}  // namespace cubisect::investigate
