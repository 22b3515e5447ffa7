#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probes/trace/stage_records.hpp"

namespace cubisect::probes {

/// A stretch of time in which a warp does one thing.
struct StageSlice {
  std::uint32_t warp = 0;            ///< Counted through the blocks.
  std::uint64_t start = 0, end = 0;  ///< Nanoseconds since the first mark of its block.
  std::uint16_t stage = 0;           ///< An index of `stages`, or one of WarpMark's special values.
  std::uint32_t lanes = 0;           ///< The threads that do it.
  std::uint32_t present = 0;         ///< These, and those that are held up in another stage.

  bool operator==(const StageSlice&) const = default;
};

/// What the warps of some blocks did in one launch.
struct StagePicture {
  std::uint32_t blocks = 0, stride = 0, threads = 0;  ///< As in wire::StageLaunch.
  std::vector<std::string> stages;                    ///< Each once.
  std::vector<StageSlice> slices;                     ///< By warp, and then by time.

  [[nodiscard]] std::uint32_t block_warps() const { return (threads + wire::warp_size - 1) / wire::warp_size; }
  [[nodiscard]] std::uint32_t width_of(std::uint32_t warp) const {
    return std::min(wire::warp_size, threads - warp % block_warps() * wire::warp_size);
  }
  [[nodiscard]] std::uint64_t duration() const;

  bool operator==(const StagePicture&) const = default;
};

/// A thread is in the newest of the stages that it has not left. A warp runs one path at a time, so it runs the newest
/// stage that any of its threads is in, and those in other stages are held up.
[[nodiscard]] StagePicture slice_recording(const StageRecording& recording);

/// The first blocks, which hold about so many threads.
[[nodiscard]] StagePicture first_blocks(StagePicture picture, std::uint32_t threads);

/// The slices with their times in rows, of which `rows` cover a `duration` above 0. A row that has several stages goes
/// to the one that has so far got least of its due, so each keeps its share whatever the rhythm of a loop.
[[nodiscard]] std::vector<StageSlice> slices_in_rows(const StagePicture& picture, std::uint64_t duration,
                                                     std::uint64_t rows);

/// As JSON, of a bounded size: it keeps only the first blocks, and puts very many slices in rows.
[[nodiscard]] std::string stored_form(const StagePicture& picture);
/// Nothing for a text that is damaged.
[[nodiscard]] std::optional<StagePicture> read_stage_picture(std::string_view text);

}  // namespace cubisect::probes
