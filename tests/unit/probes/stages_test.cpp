#include <gmock/gmock.h>

#include "probes/trace/stage_picture.hpp"
#include "probes/trace/stage_tally.hpp"

namespace cubisect::probes {
namespace {

using testing::ElementsAre;
using wire::WarpMark;

constexpr std::uint32_t all_lanes = ~0U;

/// Times are in steps of the clock, which last 32 ns.
WarpMark visit(std::uint16_t stage, std::uint32_t enter, std::uint32_t leave, std::uint32_t lanes = all_lanes,
               std::uint16_t warp = 0) {
  return {2 * enter + 1, 2 * leave + 1, lanes, warp, stage};
}

StageSlice slice(std::uint16_t stage, std::uint64_t start, std::uint64_t end, std::uint32_t lanes = all_lanes,
                 std::uint32_t present = all_lanes, std::uint32_t warp = 0) {
  return {warp, 32 * start, 32 * end, stage, lanes, present};
}

StageRecording recording_of(std::vector<WarpMark> marks, std::uint32_t blocks = 1) {
  return {{.blocks = blocks, .stride = 1, .threads = 32, .rows = 9}, {"a", "b", "c", "a"}, std::move(marks)};
}

template <typename Record>
std::string stage_bytes(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

TEST(Stages, AThreadIsBackInTheOuterStageOnceItHasLeftAnInnerOne) {
  EXPECT_THAT(slice_recording(recording_of({visit(0, 5, 15), visit(1, 7, 9), visit(3, 12, 15)})).slices,
              ElementsAre(slice(0, 0, 2), slice(1, 2, 4), slice(0, 5, 10)));
}

TEST(Stages, TheTimeThatAMarkTakesIsInNoStage) {
  EXPECT_THAT(slice_recording(recording_of({visit(0, 0, 9), visit(WarpMark::marking, 3, 5), visit(1, 5, 9)})).slices,
              ElementsAre(slice(0, 0, 3), slice(1, 5, 9)));
}

TEST(Stages, TheBranchesOfAWarpHoldEachOtherUp) {
  EXPECT_THAT(slice_recording(recording_of({visit(0, 0, 9), visit(2, 4, 9, ~0xFU), visit(1, 1, 4, 0xF)})).slices,
              ElementsAre(slice(0, 0, 1), slice(1, 1, 4, 0xF), slice(2, 4, 9, ~0xFU)));
}

TEST(Stages, ThreadsThatReturnedAreGoneAndOnesThatNeverLeftLastAsLongAsTheirBlock) {
  WarpMark never_left = visit(0, 0, 0, 0xF0);
  never_left.leave = 0;
  EXPECT_THAT(slice_recording(recording_of({visit(0, 0, 2, 0xF), never_left, visit(1, 4, 5, 0x10)})).slices,
              ElementsAre(slice(0, 0, 2, 0xFF, 0xFF), slice(0, 3, 4, 0xF0, 0xF0), slice(1, 4, 5, 0x10, 0xF0)));
}

TEST(Stages, EachBlockHasItsOwnStart) {
  EXPECT_THAT(slice_recording(recording_of({visit(0, 10, 12), visit(0, 500, 503, all_lanes, 1)}, 2)).slices,
              ElementsAre(slice(0, 0, 2), slice(0, 0, 3, all_lanes, all_lanes, 1)));
}

TEST(Stages, AStoredPictureIsBoundedAndKeepsItsLength) {
  std::vector<WarpMark> marks;
  marks.reserve(50'000);
  for (std::uint32_t n = 0; n < 50'000; ++n) {
    marks.push_back(visit(n % 3 == 0 ? 0 : 1, n, n + 1));
  }
  const std::string stored = stored_form(slice_recording(recording_of(marks)));
  EXPECT_LT(stored.size(), 200'000);
  EXPECT_NEAR(static_cast<double>(read_stage_picture(stored).value().duration()), 32 * 50'000, 400);
  EXPECT_EQ(read_stage_picture(stored.substr(0, stored.size() / 2)), std::nullopt);
}

TEST(Stages, TheFirstLaunchIsLeftOutAndOneWithoutRoomVoidsTheTimes) {
  StageRecords records;
  records.marked_symbols = {"fit"};
  records.launches = {{1, recording_of({visit(0, 0, 90)})},
                      {2, recording_of({visit(0, 0, 10)})},
                      {3, recording_of({visit(0, 0, 10), visit(WarpMark::out_of_room, 1, 2)})}};
  StageTally tally;
  Profile whole;
  tally.add(records, "fit", "fit", 1);
  tally.add(records, "fit", "fit", 2);
  tally.write(whole);
  EXPECT_EQ(whole.metrics.at("kernel/fit/stage/a/time").value, 320);

  Profile cut;
  tally.add(records, "fit", "fit", 3);
  tally.write(cut);
  EXPECT_THAT(cut.metrics, testing::IsEmpty());
  EXPECT_THAT(cut.warnings, ElementsAre(testing::HasSubstr("ran out, at 9 for each thread")));
}

TEST(Stages, ADamagedMarkIsRefused) {
  const auto is_taken = [](const WarpMark& mark) {
    StageRecords records;
    return records.add(wire::StageLaunch::kind, stage_bytes(wire::StageLaunch{1, 1, 1, 40, 9, 1, 1})) &&
           records.add(wire::StageName::kind, "-a") && records.add(wire::StageMarks::kind, "-" + stage_bytes(mark)) &&
           records.is_whole();
  };
  EXPECT_TRUE(is_taken(visit(0, 1, 2, 0xFF, 1)));
  for (const WarpMark& mark : {visit(1, 1, 2), visit(0, 2, 1), visit(0, 1, 2, 0), visit(0, 1, 2, 0x100, 1),
                               visit(0, 1, 2, 1, 2), WarpMark{2, 5, 1, 0, 0}}) {
    EXPECT_FALSE(is_taken(mark));
  }
}

}  // namespace
}  // namespace cubisect::probes
