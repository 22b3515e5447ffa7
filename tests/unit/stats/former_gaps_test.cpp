#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "harness/stats/paired_test.hpp"

namespace cubisect::stats {
namespace {

/// Of 200 comparisons, those that are `slower`. The head adds a kernel of 3 ms to 20 ms, and the gaps scatter by 5%.
int alarms_for_new_work(double base_gaps_ns, double head_gaps_ns) {
  const auto time = [](double ns) { return probes::Metric{ns, probes::unit::nanoseconds, probes::Better::lower}; };
  const probes::Metric count{20, probes::unit::count};
  int alarms = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    PairedTest test({.seed = seed});
    while (const auto turn = test.next()) {
      const bool is_head = *turn == Turn::head;
      const double busy = is_head ? 23e6 : 20e6;
      const double gaps =
          (is_head ? head_gaps_ns : base_gaps_ns) * std::exp(std::normal_distribution(0.0, 0.05)(random));
      probes::Metrics run{{"gpu/time", time(busy)},
                          {"gpu/busy", time(busy)},
                          {"gpu/span", time(busy + gaps)},
                          {"kernel/fit/time", time(20e6)},
                          {"kernel/fit/launches", count}};
      if (is_head) {
        run.insert({{"kernel/sort/time", time(3e6)}, {"kernel/sort/launches", count}});
      }
      test.record(run);
    }
    alarms += test.result().outcome == Change::slower ? 1 : 0;
  }
  return alarms;
}

TEST(FormerGaps, APortGetsThePairsThatItsNoisyGainNeeds) { EXPECT_LE(alarms_for_new_work(200e6, 175e6), 4); }

TEST(FormerGaps, NoiseExcusesNoNewWork) { EXPECT_GE(alarms_for_new_work(200e6, 200e6), 198); }

}  // namespace
}  // namespace cubisect::stats
