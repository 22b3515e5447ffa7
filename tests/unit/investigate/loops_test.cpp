#include "tests/unit/investigate/fixture.hpp"

namespace cubisect::investigate {
namespace {

using search::NightlyVerdict;

TEST_F(Loops, ABisectLocatesWhatACompareFoundAndBothGiveOneReason) {
  commit({100, 100, 100, 150, 150, 150});
  EXPECT_EQ(compare(0, 5).verdict, Verdict::slower);
  const std::vector<Finding> coarse = changes();
  EXPECT_EQ(in_words(coarse), "0..5 confirmed launches");
  const search::Culprit culprit = bisect(0, 5).series.front().result.culprits.at(0);
  EXPECT_EQ(in_words(changes()), "2..3 confirmed launches");
  EXPECT_EQ(changes().at(0).id, coarse.at(0).id);
  EXPECT_TRUE(compare(2, 3).series.front().reasons == culprit.reasons);
  EXPECT_EQ(compare(0, 5).verdict, Verdict::slower);
  EXPECT_EQ(in_words(changes()), "2..3 confirmed launches");
}

TEST_F(Loops, CommitsThatDoNotBuildLeaveARangeOnRecord) {
  commit({100, 100, 0, 150, 150});
  EXPECT_EQ(bisect(0, 4).verdict(), search::BisectVerdict::range);
  EXPECT_EQ(in_words(changes()), "1..3 confirmed");
}

TEST_F(Loops, ANightRaisesARegressionOnceWithItsReasons) {
  commit({100});
  EXPECT_EQ(night().verdict(), NightlyVerdict::green);
  commit({100, 120, 120});
  EXPECT_EQ(in_words(night("main", true).regressions), "1..2 confirmed launches");
  EXPECT_EQ(night().verdict(), NightlyVerdict::green);
  commit({0});
  EXPECT_EQ(night().verdict(), NightlyVerdict::unproven);
}

TEST_F(Loops, AFeaturesNightInTheMiddleOfMainsTakesNothingFromIt) {
  commit({100});
  night();
  commit({130});
  git("checkout -q -b feature");
  commit({100, 100});
  program.before_pair = [&, first = true]() mutable {
    if (std::exchange(first, false)) {
      night("feature");
    }
  };
  EXPECT_EQ(in_words(night().regressions), "0..1 confirmed launches");
  EXPECT_EQ(in_words(changes()), "0..1 confirmed launches");
  EXPECT_EQ(in_words(changes("feature")), "0..1 fixed launches, 1..2 confirmed launches");
}

TEST_F(Loops, ASearchIsResumedOnlyOnceNobodyRunsIt) {
  commit({100, 100, 150, 150});
  const int whole = bisect(0, 3).effort.runs;
  int pairs = 0;
  int beside = 0;
  program.before_pair = [&] {
    if (++pairs == 2) {
      beside = bisect(0, 3).effort.runs;
      throw Interrupted(2);
    }
  };
  EXPECT_THROW(bisect(0, 3), Interrupted);
  EXPECT_EQ(beside, whole);
  EXPECT_LT(bisect(0, 3).effort.runs, whole);
}

}  // namespace
}  // namespace cubisect::investigate
