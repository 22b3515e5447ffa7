#include <gtest/gtest.h>

#include <random>

#include "harness/stats/paired_test.hpp"

namespace cubisect::stats {
namespace {

/// A run that picks one of two kernels at random, again and again for 100 ms.
probes::Metrics run_of_a_mix(std::mt19937& random) {
  probes::Metrics run;
  const auto add = [&](const std::string& path, double amount, const char* unit) {
    return run.try_emplace(path, probes::Metric{0, unit}).first->second.value += amount;
  };
  for (double span = 0; span < 1e8;) {
    const bool is_fit = random() % 2 == 0;
    const double ns = is_fit ? 2e5 : 3e5;
    const std::string kernel = is_fit ? "kernel/fit/" : "kernel/find/";
    for (const std::string& prefix : {kernel, std::string("gpu/")}) {
      add(prefix + "time", ns, probes::unit::nanoseconds);
      add(prefix + "launches", 1, probes::unit::count);
    }
    run[kernel + "time_per_launch"] = {ns, probes::unit::nanoseconds};
    span = add("gpu/span", ns, probes::unit::nanoseconds);
  }
  return run;
}

TEST(FixedTime, ARandomMixOfKernelsLeavesThePaceClear) {
  int unclear = 0;
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    PairedTest test({.seed = seed});
    while (test.next()) {
      test.record(run_of_a_mix(random));
    }
    unclear += test.result().pace_is_unclear ? 1 : 0;
  }
  EXPECT_EQ(unclear, 0);
}

}  // namespace
}  // namespace cubisect::stats
