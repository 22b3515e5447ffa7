#pragma once

#include <cstdint>
#include <vector>

#include "probes/trace/stage_picture.hpp"

namespace cubisect::probes {

/// For each of the picture's stages, the nanoseconds that its blocks wait for it, in sum. The path leads back from the
/// warp that ends last, and at each barrier over to the warp that came last.
[[nodiscard]] std::vector<std::uint64_t> critical_times(const StagePicture& picture);

}  // namespace cubisect::probes
