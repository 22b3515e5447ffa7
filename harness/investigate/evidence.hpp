#pragma once

#include <string>
#include <vector>

#include "harness/experiment/experiment.hpp"

namespace cubisect::investigate {

/// The figures of one run of each side under counters; empty where they are not wanted, or cannot be had.
struct CounterReadings {
  probes::Metrics base;
  probes::Metrics head;
};

[[nodiscard]] CounterReadings read_counters(Experiment& experiment, const Subject& base, const Subject& head);

/// Why each of the `metrics` differs between two sides, by all runs of the stored `comparison`. What holds for all,
/// such as other flags or submodules, is given with the first.
[[nodiscard]] std::vector<std::vector<Reason>> gather_reasons(Experiment& experiment, const Subject& base,
                                                              const Subject& head, const std::string& comparison,
                                                              const std::vector<std::string>& metrics,
                                                              const CounterReadings& counters);

}  // namespace cubisect::investigate
