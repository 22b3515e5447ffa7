#include "probes/trace/critical_path.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <optional>
#include <utility>

namespace cubisect::probes {

std::vector<std::uint64_t> critical_times(const StagePicture& picture) {
  std::vector<std::vector<const StageSlice*>> blocks(picture.blocks);
  for (const StageSlice& slice : picture.slices) {
    blocks[slice.warp / picture.block_warps()].push_back(&slice);
  }
  std::vector<std::uint64_t> times(picture.stages.size());
  for (auto& slices : blocks) {
    // A wait comes before the stage that ends with it.
    std::ranges::stable_sort(slices, std::greater{},
                             [](const StageSlice* slice) { return std::pair(slice->end, slice->stage); });
    std::optional<std::uint32_t> followed;
    std::uint64_t now = std::numeric_limits<std::uint64_t>::max();
    for (const StageSlice* slice : slices) {
      if (slice->end > now || followed.value_or(slice->warp) != slice->warp) {
        continue;
      }
      if (slice->stage < times.size()) {
        times[slice->stage] += slice->end - slice->start;
        followed = slice->warp;
        now = slice->start;
      } else {
        followed.reset();
      }
    }
  }
  return times;
}

}  // namespace cubisect::probes
