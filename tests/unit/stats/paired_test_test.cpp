#include "harness/stats/paired_test.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>
#include "harness/stats/estimate.hpp"

namespace cubisect::stats {
namespace {

using probes::Better;
using probes::Metrics;
using testing::ElementsAre;

Comparison run_all(const Request& request, const std::function<Metrics(Turn)>& run, bool disturbed = false) {
  PairedTest test(request);
  while (const auto turn = test.next()) {
    test.record(run(*turn), disturbed);
  }
  return test.result();
}

Metrics output(double value, Better better = Better::lower) { return {{"output/x", {value, "", better}}}; }

Metrics times(const std::map<std::string, double>& values) {
  Metrics metrics;
  for (const auto& [path, value] : values) {
    metrics[path] = {value, "ns", Better::lower};
  }
  return metrics;
}

Comparison constant(const Metrics& base, const Metrics& head, const Request& request = {}) {
  return run_all(request, [&](Turn turn) { return turn == Turn::base ? base : head; });
}

std::vector<std::string> watched(const Comparison& comparison) {
  std::vector<std::string> paths;
  for (const auto& result : comparison.metrics) {
    if (result.watched) {
      paths.push_back(result.metric);
    }
  }
  return paths;
}

TEST(PairedTest, AScaleFollowsTheMachinesSpeed) {
  // The base took 300 when a slowdown of 100 was measured, and the head takes all of that back.
  const Request request{.criteria = {{"output/x"}}, .scale = 100, .scaled_base = 300};
  for (const double drift : {0.5, 1.0, 2.0}) {
    const Comparison comparison = constant(output(300 * drift), output(200 * drift), request);
    EXPECT_DOUBLE_EQ(comparison.find("output/x")->summary.centre, -1);
    EXPECT_DOUBLE_EQ(*comparison.find("output/x")->ratio, 2.0 / 3);
  }
  int runs = 0;
  const Comparison jumps =
      run_all(request, [&](Turn turn) { return output((turn == Turn::base ? 300 : 200) * (runs++ < 4 ? 1 : 2)); });
  EXPECT_THAT(jumps.find("output/x")->changes, testing::Each(testing::DoubleEq(-1)));
}

TEST(PairedTest, DecidesConstantsInTheFewestPairs) {
  struct Case {
    double base;
    double head;
    Better better;
    Change verdict;
    std::optional<double> ratio;
  };
  for (const auto& [base, head, better, verdict, ratio] : std::vector<Case>{
           {100, 150, Better::lower, Change::slower, 1.5},
           {100, 150, Better::higher, Change::faster, 1.5},
           {100, 100, Better::lower, Change::same, 1},
           {100, 102, Better::lower, Change::slower, 1.02},
           {100, 101.9, Better::lower, Change::same, 1.019},
           {100, 98, Better::higher, Change::slower, 0.98},
           {100, 98.01, Better::higher, Change::same, 0.9801},
           {0, 0, Better::lower, Change::same, 1},
           {0, 5, Better::lower, Change::slower, std::nullopt},
           {5, 0, Better::higher, Change::slower, 0},
           {-100, -50, Better::lower, Change::slower, 0.5},
           {-100, 100, Better::higher, Change::faster, -1},
           {1e-300, 1e-290, Better::lower, Change::slower, 1e10},
       }) {
    SCOPED_TRACE(testing::Message() << base << " to " << head);
    const auto comparison = constant(output(base, better), output(head, better));
    const auto& result = comparison.metrics.at(0);
    EXPECT_EQ(comparison.outcome, verdict);
    EXPECT_EQ(comparison.runs, 10);
    ASSERT_EQ(result.ratio.has_value(), ratio.has_value());
    if (ratio) {
      const double tolerance = 1e-9 * std::max(1.0, *ratio);
      EXPECT_NEAR(*result.ratio, *ratio, tolerance);
      EXPECT_NEAR(result.interval->low, *ratio, tolerance);
      EXPECT_NEAR(result.interval->high, *ratio, tolerance);
    }
  }
}

TEST(PairedTest, BalancesEachFourRunsInAnOrderThatOnlyTheKeyDecides) {
  const auto order = [](const Request& request) {
    std::string text;
    run_all(request, [&](Turn turn) {
      text += turn == Turn::base ? 'A' : 'B';
      return output(1);
    });
    return text;
  };
  const std::string text = order({.min_pairs = 40});
  ASSERT_EQ(text.size(), 80);
  for (std::size_t first = 0; first < text.size(); first += 4) {
    EXPECT_THAT(text.substr(first, 4), testing::AnyOf("ABBA", "BAAB"));
  }
  EXPECT_THAT(order({.criteria = {.threshold = 0.5}, .min_pairs = 50}), testing::StartsWith(text));
  EXPECT_NE(order({.min_pairs = 40, .seed = 1}), text);
  EXPECT_NE(order({.min_pairs = 40, .round = 1}), text);
}

TEST(PairedTest, VerdictsFollowTheirDefinitionsOnAnyNoise) {
  std::mt19937_64 random(1);
  std::map<Change, int> seen;
  for (int trial = 0; trial < 150; ++trial) {
    const double ratio = std::uniform_real_distribution(0.93, 1.07)(random);
    std::student_t_distribution<double> noise(3);
    const auto comparison = run_all({.criteria = {.max_runs = 41}}, [&](Turn turn) {
      return output(std::exp(0.0002 * trial * noise(random)) * (turn == Turn::head ? ratio : 1));
    });
    const auto& result = comparison.metrics.at(0);
    const auto [low, high] = *result.interval;
    Change expected = low >= 0.96 && high <= 1.04 ? Change::same : Change::undecided;
    if (std::abs(*result.ratio - 1) >= 0.02) {
      expected = low > 1 ? Change::slower : high < 1 ? Change::faster : Change::undecided;
    }
    EXPECT_EQ(result.verdict, expected) << trial;
    EXPECT_TRUE(expected == Change::undecided ? comparison.runs == 40 : comparison.runs <= 40) << trial;
    ++seen[expected];
  }
  EXPECT_EQ(seen.size(), 4);
}

TEST(PairedTest, OneWildRunNeitherRaisesAnAlarmNorHidesAStep) {
  for (const double head : {100.0, 105.0}) {
    for (int wild = 0; wild < 10; ++wild) {
      int run = 0;
      const auto comparison =
          run_all({}, [&](Turn turn) { return output((turn == Turn::head ? head : 100) * (run++ == wild ? 50 : 1)); });
      EXPECT_EQ(comparison.outcome, head > 100 ? Change::slower : Change::same);
      EXPECT_NEAR(*comparison.metrics.at(0).ratio, head / 100, 1e-9);
      EXPECT_LE(comparison.runs, 44);
    }
  }
}

TEST(PairedTest, SteadyDriftIsNoChange) {
  double level = 100;
  EXPECT_EQ(run_all({}, [&](Turn) { return output(level *= 1.03); }).outcome, Change::same);
}

TEST(PairedTest, TooFewPairsGiveNoVerdictAndNoInterval) {
  const auto comparison = constant(output(100), output(150), {.criteria = {.max_runs = 4}});
  EXPECT_EQ(comparison.outcome, Change::undecided);
  EXPECT_FALSE(comparison.metrics.at(0).interval);
  EXPECT_EQ(constant(output(100), output(150), {.criteria = {.max_runs = 6}}).outcome, Change::slower);
  EXPECT_EQ(PairedTest({}).result().outcome, Change::undecided);
}

TEST(PairedTest, DisturbedRunsAskForMorePairs) {
  const auto comparison = run_all({}, [](Turn) { return output(1); }, true);
  EXPECT_EQ(comparison.runs, 14);
  EXPECT_EQ(comparison.disturbed_runs, 14);
}

TEST(Summary, MatchesValuesWorkedByHand) {
  const Summary few = stats::summarise({1, 2, 3, 6});
  EXPECT_DOUBLE_EQ(few.centre, 3);
  EXPECT_DOUBLE_EQ(few.noise.variance, 14.0 / 3);
  EXPECT_NEAR(stats::half_width(few, 0.05), 3.182446 * std::sqrt(14.0 / 12), 1e-5);
  EXPECT_DOUBLE_EQ(stats::summarise({1, 2, 3, 4, 5, 6, 7, 1000}).centre, 4.5);
}

TEST(Watch, TakesSharesTotalsAndOutputsWithADirection) {
  auto base = times({{"gpu/time", 1000},
                     {"gpu/busy", 1000},
                     {"gpu/span", 2000},
                     {"kernel/big/time", 990},
                     {"kernel/big/time_per_launch", 99},
                     {"kernel/big/instance/big<1>/time", 990},
                     {"kernel/small/time", 5},
                     {"kernel/grows/time", 5},
                     {"copy/to_host/time", 1},
                     {"timer/all/time", 1000},
                     {"timer/all/part/time", 10},
                     {"timer/all/speck/time", 9},
                     {"timer/all/self_time", 981},
                     {"output/cost", 1},
                     {"process/wall", 1e9}});
  base["output/checksum"] = {1};
  auto head = base;
  head["kernel/grows/time"].value = 15;
  EXPECT_THAT(watched(constant(base, head)),
              ElementsAre("copy/to_host/time", "gpu/span", "gpu/time", "kernel/big/time", "kernel/grows/time",
                          "output/cost", "timer/all/part/time", "timer/all/time"));
  EXPECT_THAT(watched(constant(base, head, {.criteria = {.watch = {"kernel/s*/time", "process/wall"}}})),
              ElementsAre("kernel/small/time", "process/wall"));
}

TEST(Watch, BusyTimeDecidesWhereKernelsOverlap) {
  const auto comparison = constant(times({{"gpu/time", 100}, {"gpu/busy", 100}, {"kernel/a/time", 100}}),
                                   times({{"gpu/time", 150}, {"gpu/busy", 80}, {"kernel/a/time", 150}}));
  EXPECT_THAT(watched(comparison), ElementsAre("gpu/busy"));
  EXPECT_EQ(comparison.outcome, Change::faster);
}

TEST(Watch, TheSpanCountsFromTheThreshold) {
  const auto base = times({{"gpu/span", 100}});
  EXPECT_EQ(constant(base, times({{"gpu/span", 101}})).outcome, Change::same);
  EXPECT_EQ(constant(base, times({{"gpu/span", 102}})).outcome, Change::slower);
  EXPECT_EQ(constant(base, times({{"gpu/span", 109}}), {.criteria = {.watch = {"gpu/span"}}}).outcome, Change::slower);
}

TEST(Watch, WallTimeDecidesLast) {
  const auto idle = times({{"gpu/time", 0}, {"process/wall", 5}, {"process/cpu", 5}});
  EXPECT_THAT(watched(constant(idle, idle)), ElementsAre("process/wall"));
}

TEST(Watch, AMissingMetricIsUndecidedOnlyIfItWasNamed) {
  const auto base = times({{"gpu/time", 100}, {"kernel/old/time", 100}});
  const auto head = times({{"gpu/time", 100}, {"kernel/new/time", 100}});
  const auto comparison = constant(base, head);
  EXPECT_EQ(comparison.outcome, Change::same);
  EXPECT_EQ(comparison.find("kernel/old/time")->verdict, Change::removed);
  EXPECT_EQ(comparison.find("kernel/new/time")->verdict, Change::added);
  EXPECT_EQ(constant(base, head, {.criteria = {.watch = {"gpu/time", "kernel/old/time"}}}).outcome, Change::undecided);
  const auto typo = constant(base, head, {.criteria = {.watch = {"kernal/**"}}});
  EXPECT_EQ(typo.outcome, Change::undecided);
  EXPECT_THAT(typo.unmatched, ElementsAre("kernal/**"));
}

}  // namespace
}  // namespace cubisect::stats
