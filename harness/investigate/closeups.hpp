#pragma once

#include <vector>

#include "harness/experiment/experiment.hpp"
#include "harness/model/explanation.hpp"

namespace cubisect::investigate {

/// A commit that is slower than its base, and what is known of that.
struct Slowdown {
  Subject base;
  Subject head;
  Comparison comparison;
  MetricResult change;      ///< The metric to explain.
  KernelSought kernel;      ///< The one behind it; no names where there is none.
  std::vector<Hunk> hunks;  ///< All of the diff.
};

/// Takes the passes that look into the kernel and the host, and fills in the tables that they give.
void add_closeups(Experiment& experiment, const Slowdown& slowdown, Explanation& explanation);

}  // namespace cubisect::investigate
