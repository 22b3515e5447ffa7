#include "tests/unit/investigate/histories.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <string>

#include "tests/unit/investigate/made_up_history.hpp"

namespace cubisect::histories {
namespace {

std::string folder() { return testing::TempDir() + "cubisect history " + std::to_string(getpid()); }

class Histories : public testing::TestWithParam<unsigned> {};

TEST_P(Histories, GetOnlyVerdictsThatAreEarned) {
  constexpr unsigned trials = 50;
  Tally tally;
  for (unsigned seed = GetParam() * trials; seed < (GetParam() + 1) * trials; ++seed) {
    try_history(seed, folder(), tally);
  }
  EXPECT_THAT(tally.faults, testing::IsEmpty());
  EXPECT_GT(std::min({tally.green, tally.raised, tally.found, tally.named}), trials / 2);
}

INSTANTIATE_TEST_SUITE_P(Seeded, Histories, testing::Range(0U, 4U));

/// The seed draws the conditions of the nights.
void expect_no_fault(unsigned seed, const std::string& history) {
  Tally tally;
  try_history(seed, folder(), tally, history);
  EXPECT_THAT(tally.faults, testing::IsEmpty());
  EXPECT_GT(tally.nights, 1);
}

TEST(HardHistories, ASlowdownThatWasRaisedComesBackWithoutItsWorkload) {
  expect_no_fault(8315,
                  "tips 0 8 16 17 19; 1<0*0.500 2<1 3<1 4<2,3 5<2*0.769 6<5 7<6 8<7,4 9<5*1.030 10<9*2.000r1 11<8 "
                  "12<11,10 13<10,11 14<13 15<12,14 16<15*1.700w 17<16*0.988 18<11 19<18,15");
}

TEST(HardHistories, AFoxtrotMergeBringsAWorkloadAndUndoesAGain) {
  expect_no_fault(
      8550, "tips 0 1 7 11; 1<0 2<0*0.909 3<2*1.100r2 4<3*0.500 5<0 6<5 7<1,4,6 8<7*2.000 9<1*0.600w 10<9 11<10,8");
}

TEST(HardHistories, OnlyTheSecondMetricMeetsARevertOfARevert) {
  expect_no_fault(
      5458,
      "tips 0 4 14 18 30; 1<0*1.012 2<1*2.000 3<2 4<3 5<1*0.971! 6<5 7<6*1.030 8<7,4 9<8*1.012 10<9 11<10*0.909 "
      "12<8,11 13<12*1.300 14<13 15<14*0.769r13 16<15 17<16*1.300r15 18<17*1.300! 19<16 20<18*0.769r17 21<20,19*0.971 "
      "22<19,20 23<22*2.000 24<21,23 25<18*0.500 26<24*1.012 27<25,26*1.012 28<26,27*2.000 29<28 30<29*0.988r26");
}

TEST(HardHistories, SmallStepsPassForScatter) {
  expect_no_fault(7625,
                  "tips 0 7 8 13 17; 1<0*1.030 2<1 3<2*1.100 4<0*1.030 5<3,4 6<4,5*2.000 7<6*0.988 8<7*1.012r7 9<4 "
                  "10<6 11<8,9,10*0.500! 12<11 13<12 14<13*0.988r8 15<12 16<15 17<14,16*1.030");
}

TEST(HardHistories, ScatterDoesNotExcuseEndsThatAreFarApart) {
  expect_no_fault(3878,
                  "tips 0 4 11 14 16; 1<0*0.988 2<1 3<2*1.030! 4<3*1.012r1 5<2*1.050 6<5*0.971 7<6 8<4,7 9<8*0.988r4 "
                  "10<9*0.971r3 11<10 12<11*1.012r9 13<11*1.030r10 14<12,13 15<14 16<15*1.012");
}

TEST(HardHistories, UnequalStepsInABranchSeemToCancel) {
  expect_no_fault(7488,
                  "tips 0 12 27 27 34; 1<0 2<1*0.952 3<0*1.100 4<3*0.971 5<2,4 6<0,5 7<6*0.988 8<6 9<6*1.030 10<8,9 "
                  "11<7,10 12<11*1.012 13<12 14<13*1.012r7 15<14*0.988! 16<12 17<16,15! 18<15,16 19<18 20<17,19*1.012 "
                  "21<20 22<21 23<22*1.050 24<21 25<23,24*1.100 26<25*0.909 27<24,26 28<27*1.012 29<24*0.988r20 "
                  "30<29*0.988 31<30! 32<24*1.300 33<31,32 34<28,33");
}

TEST(HardHistories, AMergeGainsWhileItsBranchLosesAtAWorkload) {
  expect_no_fault(5861,
                  "tips 0 8 14 17 19; 1<0 2<1*0.971 3<2*0.600w 4<0 5<4,3 6<3,4*2.000 7<6*0.988 8<5,7*0.952 9<5 10<9 "
                  "11<10 12<8*1.030 13<11,12*0.909 14<12,13*1.100 15<14 16<15 17<16*1.700w 18<17*1.030 19<18");
}

TEST(HardHistories, SmallStepsLieBesideOneLargeOne) {
  expect_no_fault(15360,
                  "tips 0 2 12; 1<0*1.030 2<1*2.000 3<2 4<2 5<3,4*1.030 6<5*0.971r1 7<6*1.030r6 8<3 9<8 10<7*1.012 "
                  "11<9,10 12<10,11");
}

TEST(HardHistories, ARewriteDropsAGainAndAWorkload) { expect_no_fault(1, "tips 0 2 3; 1<0*0.500 2<1*1.700w 3<0"); }

TEST(HardHistories, ABrokenMergeBesideAWorkloadBringsAGainAndItsRevert) {
  expect_no_fault(5451,
                  "tips 0 12 18; 1<0*0.952 2<0*0.600w 3<2*0.600w 4<3,1 5<0! 6<5 7<4 8<7,6 9<6,7*0.500 10<9*2.000r9 "
                  "11<8,10! 12<11*0.600!w 13<12*1.012 14<13*0.988r13 15<14 16<15*2.000 17<13 18<16,17");
}

TEST(Oracle, ExcusesOnlyWhatNoPairCanMeasure) {
  const auto seen = [](const std::string& commits, int head) {
    return MadeUpHistory("tips 0; " + commits).seen_slowdown(0, head);
  };
  EXPECT_DOUBLE_EQ(seen("1<0*2! 2<1*3w", 2), 1);
  EXPECT_DOUBLE_EQ(seen("1<0*3!w 2<1*2", 2), 1);
  EXPECT_DOUBLE_EQ(seen("1<0*3w 2<0*3w 3<1,2*2", 3), 1);
  EXPECT_DOUBLE_EQ(seen("1<0*3w 2<1*2! 3<2", 3), 2);
  EXPECT_DOUBLE_EQ(seen("1<0*3w 2<0 3<2,1*2", 3), 2);
  EXPECT_DOUBLE_EQ(seen("1<0*3w 2<0 3<2,1*2! 4<3", 4), 2);
}

}  // namespace
}  // namespace cubisect::histories
