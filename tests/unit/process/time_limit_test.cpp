#include "harness/process/time_limit.hpp"

#include <gtest/gtest.h>

namespace cubisect::process {
namespace {

TEST(ChosenTimeout, IsGenerousUntilTheTimeIsUpAndThenTight) {
  constexpr double never = 1e9;
  EXPECT_EQ(chosen_timeout(StepKind::build, 2, never), 4 * 3600);
  EXPECT_EQ(chosen_timeout(StepKind::build, 3600, never), 20 * 3600);
  EXPECT_EQ(chosen_timeout(StepKind::run, 2, never), 900);
  EXPECT_EQ(chosen_timeout(StepKind::build, 2, 500), 500);
  EXPECT_EQ(chosen_timeout(StepKind::build, 2, -1), 20);
  EXPECT_EQ(chosen_timeout(StepKind::run, 0.1, -1), 10);
  EXPECT_EQ(chosen_timeout(StepKind::build, 0, -1), 24 * 3600);
}

}  // namespace
}  // namespace cubisect::process
