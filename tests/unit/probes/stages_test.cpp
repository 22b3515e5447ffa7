#include <gmock/gmock.h>

#include "probes/trace/critical_path.hpp"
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

TEST(Stages, AStageOfALoopKeepsItsShareOfTheRowsWhateverTheRhythm) {
  for (const std::uint32_t rounds : {255, 400, 4096, 8192}) {
    std::vector<WarpMark> marks;
    for (std::uint32_t n = 0; n < rounds; ++n) {
      marks.insert(marks.end(), {visit(0, 4 * n, 4 * n + 1), visit(1, 4 * n + 1, 4 * n + 4)});
    }
    const StagePicture picture = read_stage_picture(stored_form(slice_recording(recording_of(marks)))).value();
    std::uint64_t rows = 0;
    for (const StageSlice& shown : slices_in_rows(picture, picture.duration(), 400)) {
      rows += shown.stage == 0 ? shown.end - shown.start : 0;
      EXPECT_LE(shown.end - shown.start, 6) << rounds;
    }
    EXPECT_NEAR(static_cast<double>(rows), 100, 1) << rounds;
  }
}

TEST(Stages, TheCriticalPathGoesThroughTheWarpThatTheBlockWaitsFor) {
  StageRecording recording =
      recording_of({visit(0, 0, 4), visit(WarpMark::waiting, 4, 10), visit(2, 10, 13), visit(0, 0, 2, all_lanes, 1),
                    visit(1, 2, 10, all_lanes, 1), visit(2, 10, 11, all_lanes, 1)});
  recording.launch.threads = 64;
  EXPECT_THAT(critical_times(slice_recording(recording)), ElementsAre(32 * 2, 32 * 8, 32 * 3));
}

/// The launches 1, 2 and 3 are recorded, and take 10, 10 and 20 steps.
Profile profile_of_launches(const std::vector<MarkedLaunch>& launches) {
  StageRecords records;
  records.marked_symbols = {"fit"};
  records.launches = {
      {1, recording_of({visit(0, 0, 10)})}, {2, recording_of({visit(0, 0, 10)})}, {3, recording_of({visit(0, 0, 20)})}};
  StageTally tally;
  for (const MarkedLaunch& launch : launches) {
    tally.add(records, "fit", "fit", launch);
  }
  Profile profile;
  tally.write(profile);
  return profile;
}

TEST(Stages, ARecordingStandsForItsBlocksAndForLaterLaunchesOfItsSize) {
  const auto steps = [](const std::vector<MarkedLaunch>& launches) {
    return profile_of_launches(launches).metrics.at("kernel/fit/stage/a/time").value / 32;
  };
  EXPECT_EQ(steps({{1, 9}, {2, 9}, {3, 9}, {4, 9}, {5, 9}}), 16);
  EXPECT_EQ(steps({{1, 9}, {2, 9}, {3, 9, 8}}), 18);
  EXPECT_EQ(steps({{3, 9, 1, 128}, {1, 9, 1, 32}}), 15);
  EXPECT_EQ(steps({{3, 90}, {1, 9}}), 15);
  const Profile unseen = profile_of_launches({{1, 9}, {2, 9}, {4, 90, 100}});
  EXPECT_THAT(unseen.metrics, testing::IsEmpty());
  EXPECT_THAT(unseen.warnings, ElementsAre(testing::HasSubstr("a size that was not recorded")));
}

TEST(Stages, TheFirstLaunchIsLeftOutAndOneWithoutRoomVoidsTheTimes) {
  StageRecords records;
  records.marked_symbols = {"fit"};
  records.launches = {{1, recording_of({visit(0, 0, 90)})},
                      {2, recording_of({visit(0, 0, 10)})},
                      {3, recording_of({visit(0, 0, 10), visit(WarpMark::out_of_room, 1, 2)})}};
  StageTally tally;
  Profile whole;
  tally.add(records, "fit", "fit", {1, 1000});
  tally.add(records, "fit", "fit", {2, 1000});
  tally.write(whole);
  EXPECT_EQ(whole.metrics.at("kernel/fit/stage/a/time").value, 320);

  Profile cut;
  tally.add(records, "fit", "fit", {3, 1000});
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
