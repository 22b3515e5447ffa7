#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/stats/request.hpp"

namespace cubisect::search {

struct Options {
  double threshold = 0.02;         ///< A fraction, not a percentage.
  int max_runs = 400;              ///< For each comparison.
  bool improvements = false;       ///< Look for gains instead.
  std::vector<std::string> watch;  ///< From `--metric`, or else the benchmark's `watch`; empty for the usual set.
  std::uint64_t seed = 0;
};

/// What the search wants next.
struct Work {
  std::vector<stats::Request> comparisons;  ///< At least one. Answer each, in any order.
  /// Builds that may be wanted again, the likeliest first. The pool should evict others before these.
  std::vector<stats::Side> keep;
  std::vector<stats::Side> likely_builds;  ///< Worth building ahead, where builders stand idle.
  int builds_left = 0;                     ///< An estimate, beyond those that `comparisons` need.
};

}  // namespace cubisect::search
