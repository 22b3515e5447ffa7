#pragma once

#include <cstdint>

#include "probes/trace/format.hpp"

/// The records of stage marks. A recorded launch is a `StageLaunch`, then its names, then its marks.
namespace cubisect::probes::wire {

/// A marked program makes this file in the trace folder as it loads.
inline constexpr const char* marked_program_file = "stage-marks";
inline constexpr const char* stage_blocks_variable = "CUBISECT_STAGE_BLOCKS";

inline constexpr std::uint32_t warp_size = 32;
inline constexpr std::uint32_t most_block_threads = 1024;
inline constexpr std::uint32_t most_stage_blocks = 64;
inline constexpr std::uint32_t most_stage_marks = 4 << 20;
/// What the probe allocates on a card. The odd size tells it from the program's own memory.
inline constexpr std::uint64_t stage_buffer_bytes =
    16 * most_stage_marks + 4 * most_stage_blocks * most_block_threads + 48;

/// Text: the symbol of a kernel that has marks, in a module that was loaded.
struct MarkedKernel {
  static constexpr Kind kind{60};
};

/// The copies in this stream are the probe's own.
struct StageStream {
  static constexpr Kind kind{61};
  std::uint32_t stream;
};

struct StageLaunch {
  static constexpr Kind kind{62};
  std::uint32_t correlation;
  std::uint32_t blocks, stride;  ///< Recorded are so many blocks: 0, `stride`, twice that, and so on.
  std::uint32_t threads;         ///< Of a block.
  std::uint32_t rows;            ///< The marks for which a thread had room.
  std::uint32_t names, marks;    ///< How many follow.
};

/// Text: a stage's name. Those of a launch are numbered from 0.
struct StageName {
  static constexpr Kind kind{63};
};

/// Text: some `WarpMark`s. Those of a thread are in the order in which it passed them.
struct StageMarks {
  static constexpr Kind kind{64};
};

/// Text: why no more launches were recorded.
struct StagesStopped {
  static constexpr Kind kind{65};
};

/// One mark, for the threads of a warp that entered and left it together. Times are as in stages.cuh.
struct WarpMark {
  static constexpr std::uint16_t waiting = 0xFFFF;
  static constexpr std::uint16_t out_of_room = 0xFFFE;  ///< The last that fitted. What follows it is unknown.
  static constexpr std::uint16_t marking = 0xFFFD;      ///< The time that the next mark itself took.

  std::uint32_t enter, leave;
  std::uint32_t lanes;  ///< A bit for each thread.
  std::uint16_t warp;   ///< Counted through the recorded blocks.
  std::uint16_t stage;
};

}  // namespace cubisect::probes::wire
