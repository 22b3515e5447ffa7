#include "tests/unit/investigate/histories.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

namespace cubisect::histories {
namespace {

class Histories : public testing::TestWithParam<unsigned> {};

TEST_P(Histories, GetOnlyVerdictsThatAreEarned) {
  constexpr unsigned trials = 50;
  Tally tally;
  for (unsigned seed = GetParam() * trials; seed < (GetParam() + 1) * trials; ++seed) {
    try_history(seed, testing::TempDir() + "cubisect history " + std::to_string(getpid()), tally);
  }
  EXPECT_THAT(tally.faults, testing::IsEmpty());
  EXPECT_GT(std::min({tally.green, tally.raised, tally.found, tally.named}), trials / 2);
}

INSTANTIATE_TEST_SUITE_P(Seeded, Histories, testing::Range(0U, 4U));

}  // namespace
}  // namespace cubisect::histories
