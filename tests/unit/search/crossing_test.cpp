#include "harness/search/crossing.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace cubisect::search {
namespace {

using testing::ElementsAre;

/// Of one dependency with 100 commits, where the old code works up to one version and the new code from another.
std::vector<Mix> way(std::size_t old_up_to, std::size_t new_from, int& builds) {
  return cross_bumps({100}, [&](const Mix& mix) {
    ++builds;
    return mix.has_new_code ? mix.versions[0] >= new_from : mix.versions[0] <= old_up_to;
  });
}

TEST(Crossing, HoldsTheSideThatWorks) {
  int builds = 0;
  EXPECT_THAT(way(100, 100, builds), ElementsAre(Mix{false, {0}}, Mix{false, {100}}, Mix{true, {100}}));
  EXPECT_EQ(builds, 2);
  EXPECT_THAT(way(100, 0, builds), ElementsAre(Mix{false, {0}}, Mix{true, {0}}, Mix{true, {100}}));
  EXPECT_EQ(builds, 3);
}

TEST(Crossing, LeavesOnlyWhatNeitherSideWorksWith) {
  for (std::size_t old_up_to = 0; old_up_to < 100; ++old_up_to) {
    for (std::size_t new_from = 1; new_from <= 100; ++new_from) {
      int builds = 0;
      const std::vector<Mix> mixes = way(old_up_to, new_from, builds);
      const auto first_new = std::ranges::find(mixes, true, &Mix::has_new_code);
      ASSERT_EQ(std::prev(first_new)->versions[0], old_up_to);
      ASSERT_EQ(first_new->versions[0], std::max(old_up_to, new_from));
      ASSERT_EQ(mixes.back(), (Mix{true, {100}}));
      ASSERT_LE(builds, new_from <= old_up_to + 1 ? 11 : 17);
    }
  }
}

TEST(Crossing, MovesEachDependencyOnTheSideThatTakesIt) {
  const auto works = [](const Mix& mix) { return mix.has_new_code ? mix.versions[1] == 7 : mix.versions[0] == 0; };
  EXPECT_THAT(cross_bumps({5, 7}, works),
              ElementsAre(Mix{false, {0, 0}}, Mix{false, {0, 7}}, Mix{true, {0, 7}}, Mix{true, {5, 7}}));
}

}  // namespace
}  // namespace cubisect::search
