#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <vector>

#include "harness/stats/paired_test.hpp"
#include "tests/unit/stats/tiny_runs.hpp"

namespace cubisect::stats {
namespace {

struct ElapsedOutcomes {
  std::map<Change, int> counts;
  int median_runs = 0;
};

struct ElapsedRun {
  double kernels, span, wall;
};

/// `draw` gets the seeded generator, the side, the pass and the number of the run.
template <typename Draw>
ElapsedOutcomes compare_runs(unsigned comparisons, double launches, const Draw& draw) {
  const auto time = [](double ns) { return probes::Metric{ns, probes::unit::nanoseconds, probes::Better::lower}; };
  const probes::Metric count{launches, probes::unit::count};
  ElapsedOutcomes outcomes;
  std::vector<int> runs;
  for (unsigned seed = 0; seed < comparisons; ++seed) {
    std::mt19937 random(seed);
    PairedTest test({.seed = seed});
    for (int number = 0; const auto turn = test.next(); ++number) {
      const ElapsedRun run = draw(random, *turn, test.pass(), number);
      const probes::Metrics traced{{"gpu/time", time(run.kernels)},
                                   {"gpu/span", time(run.span)},
                                   {"process/wall", time(run.wall)},
                                   {"gpu/launches", count},
                                   {"gpu/launch_calls", count}};
      const probes::Metrics untraced{{"untraced/span", time(run.span)}, {"untraced/wall", time(run.wall)}};
      test.record(test.pass() == Pass::timed ? traced : untraced, false, test.pass());
    }
    ++outcomes.counts[test.result().outcome];
    runs.push_back(test.result().runs);
  }
  std::ranges::sort(runs);
  outcomes.median_runs = runs[runs.size() / 2];
  return outcomes;
}

/// 100 comparisons of quiet kernels, whose span has this noise and this rise. One run may take five times as long.
ElapsedOutcomes compare_spans(double noise, double rise, double launches, int wild_run = -1) {
  return compare_runs(100, launches, [&](std::mt19937& random, Turn turn, Pass, int number) {
    const auto noisy = [&](double ns, double spread) {
      return ns * std::exp(std::normal_distribution(0.0, spread)(random));
    };
    const double span = (turn == Turn::head ? 1e8 * (1 + rise) : 1e8) * (number == wild_run ? 5 : 1);
    return ElapsedRun{noisy(5e7, 0.001), noisy(span, noise), noisy(5e8, 0.1)};
  });
}

/// 500 comparisons whose runs are drawn from the recorded ones, with this share of the untraced span added to the head.
ElapsedOutcomes compare_tiny_runs(double rise) {
  return compare_runs(500, 20'001, [&](std::mt19937& random, Turn turn, Pass pass, int) {
    const TinyRun& run = tiny_runs.at(random() % tiny_runs.size());
    const double added = turn == Turn::head ? rise * run.untraced_span : 0;
    const bool is_timed = pass == Pass::timed;
    return ElapsedRun{1e3 * run.kernels, 1e3 * (added + (is_timed ? run.span : run.untraced_span)),
                      1e3 * (added + (is_timed ? run.wall : run.untraced_wall))};
  });
}

TEST(Elapsed, ItsNoiseRaisesNoAlarmAndCostsFewRuns) {
  for (const double launches : {50, 20'000}) {
    ElapsedOutcomes outcomes = compare_spans(0.04, 0, launches);
    EXPECT_GE(outcomes.counts[Change::same], 98) << launches;
    EXPECT_LE(outcomes.median_runs, 14) << launches;
  }
}

TEST(Elapsed, RecordedNoiseGetsMoreRunsOnlyWhereItLeansToARise) {
  ElapsedOutcomes level = compare_tiny_runs(0);
  EXPECT_GE(level.counts[Change::same], 497);
  EXPECT_LE(level.median_runs, 14);
  EXPECT_GE(compare_tiny_runs(0.3).counts[Change::slower], 465);
}

TEST(Elapsed, OneWildRunHidesNoRise) {
  for (const double launches : {50, 20'000}) {
    for (int wild_run = 0; wild_run < 14; ++wild_run) {
      EXPECT_EQ(compare_spans(0.02, 0.25, launches, wild_run).counts[Change::slower], 100)
          << launches << ' ' << wild_run;
    }
  }
}

TEST(Elapsed, TwoLevelUntracedPairsDoNotOutvoteARiseInTheTimedOnes) {
  EXPECT_GE(compare_spans(0.05, 0.1, 20'000).counts[Change::slower], 85);
}

TEST(Elapsed, UntracedPairsThatScatterBorrowNoQuietFromTheTimedOnes) {
  ElapsedOutcomes outcomes = compare_runs(500, 20'000, [](std::mt19937& random, Turn turn, Pass pass, int) {
    const bool is_timed = pass == Pass::timed;
    const double noise = std::normal_distribution(0.0, is_timed ? 0.02 : 0.15)(random);
    return ElapsedRun{5e7, 1e8 * std::exp(noise) * (!is_timed && turn == Turn::head ? 1.25 : 1), 5e8};
  });
  EXPECT_GE(outcomes.counts[Change::slower], 378);
}

TEST(Elapsed, AClearRiseIsSlower) {
  for (const double launches : {50, 20'000}) {
    EXPECT_GE(compare_spans(0.01, 0.05, launches).counts[Change::slower], 98) << launches;
    EXPECT_GE(compare_spans(0.1, 0.4, launches).counts[Change::slower], 98) << launches;
  }
}

}  // namespace
}  // namespace cubisect::stats
