#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <vector>

#include "harness/stats/paired_test.hpp"

namespace cubisect::stats {
namespace {

struct ElapsedOutcomes {
  std::map<Change, int> counts;
  int median_runs = 0;
};

/// 100 comparisons of quiet kernels, whose span has this noise and this rise.
ElapsedOutcomes compare_spans(double noise, double rise, double launches) {
  ElapsedOutcomes outcomes;
  std::vector<int> runs;
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    std::normal_distribution<double> normal;
    PairedTest test({.seed = seed});
    while (const auto turn = test.next()) {
      const auto time = [&](double ns, double spread) {
        return probes::Metric{ns * std::exp(spread * normal(random)), probes::unit::nanoseconds, probes::Better::lower};
      };
      const probes::Metric span = time(*turn == Turn::head ? 1e8 * (1 + rise) : 1e8, noise);
      const probes::Metric wall = time(5e8, 0.1);
      const probes::Metric count{launches, probes::unit::count};
      const probes::Metrics traced{{"gpu/time", time(5e7, 0.001)},
                                   {"gpu/span", span},
                                   {"process/wall", wall},
                                   {"gpu/launches", count},
                                   {"gpu/launch_calls", count}};
      const probes::Metrics untraced{{"untraced/span", span}, {"untraced/wall", wall}};
      test.record(test.pass() == Pass::timed ? traced : untraced, false, test.pass());
    }
    ++outcomes.counts[test.result().outcome];
    runs.push_back(test.result().runs);
  }
  std::ranges::sort(runs);
  outcomes.median_runs = runs[runs.size() / 2];
  return outcomes;
}

TEST(Elapsed, ItsNoiseRaisesNoAlarmAndCostsFewRuns) {
  for (const double launches : {50, 20'000}) {
    ElapsedOutcomes outcomes = compare_spans(0.04, 0, launches);
    EXPECT_GE(outcomes.counts[Change::same], 98) << launches;
    EXPECT_LE(outcomes.median_runs, 14) << launches;
  }
}

// Runs of 20,000 tiny launches scatter by this much on some hosts.
TEST(Elapsed, WildNoiseGetsMoreRunsOnlyWhereItLeansToARise) {
  ElapsedOutcomes level = compare_spans(0.14, 0, 20'000);
  EXPECT_GE(level.counts[Change::same], 98);
  EXPECT_LE(level.median_runs, 14);
  EXPECT_GE(compare_spans(0.14, 0.3, 20'000).counts[Change::slower], 93);
}

TEST(Elapsed, TwoLevelUntracedPairsDoNotOutvoteARiseInTheTimedOnes) {
  EXPECT_GE(compare_spans(0.05, 0.1, 20'000).counts[Change::slower], 85);
}

TEST(Elapsed, AClearRiseIsSlower) {
  for (const double launches : {50, 20'000}) {
    EXPECT_GE(compare_spans(0.01, 0.05, launches).counts[Change::slower], 98) << launches;
    EXPECT_GE(compare_spans(0.1, 0.4, launches).counts[Change::slower], 98) << launches;
  }
}

}  // namespace
}  // namespace cubisect::stats
