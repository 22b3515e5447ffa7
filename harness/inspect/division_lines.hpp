#pragma once

#include "harness/model/listing.hpp"

// nvcc splits a 64-bit integer division into a short way and a call, and forgets its line in doing so. The line table
// then gives it that of whatever came before. A compile that optimises less leaves the division whole. Pure.

namespace cubisect::inspect {

[[nodiscard]] bool has_wide_division(const ListedKernel& kernel);

/// Gives each such division or remainder the line that it has in `unsplit`, or none where that does not tell.
void place_wide_divisions(ListedKernel& kernel, const ListedKernel& unsplit);

}  // namespace cubisect::inspect
