#include "harness/workspace/slot_pool.hpp"

#include <gtest/gtest.h>

#include <string>

namespace cubisect::workspace {
namespace {

/// The number of the slot for the next incremental build, where the first of two holds a build with these times.
std::string chosen(double cold_seconds, double incremental_seconds, bool other_is_free = true) {
  SlotPool pool("/no such folder", 2);
  pool.at("/no such folder/0000")->stamp = {"old", "lineage", "old", "", cold_seconds, incremental_seconds};
  pool.at("/no such folder/0001")->stamp = other_is_free ? Stamp{} : Stamp{"other", "other"};
  return pool.choose({"new", "lineage"}, true).folder.filename();
}

TEST(SlotPool, OverwritesABuildOnlyWhereMakingItAgainIsCheaperThanAColdOne) {
  EXPECT_EQ(chosen(100, 10), "0000");
  EXPECT_EQ(chosen(100, 60), "0001");
}

TEST(SlotPool, GoesOnFromABuildToLearnTheTimeOrWhereNoSlotIsFree) {
  EXPECT_EQ(chosen(100, 0), "0000");
  EXPECT_EQ(chosen(100, 60, false), "0000");
}

}  // namespace
}  // namespace cubisect::workspace
