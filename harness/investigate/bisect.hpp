#pragma once

#include <string>
#include <vector>

#include "harness/experiment/experiment.hpp"
#include "harness/search/result.hpp"

namespace cubisect::investigate {

struct BisectRequest {
  std::string good;  ///< Full hashes.
  std::string bad;
  Criteria criteria;
  bool improvements = false;
  std::vector<std::string> hint_paths;
  bool unguided = false;  ///< By the compiler.
};

/// Searches every selected benchmark and variant, one after another, and stores what it finds.
[[nodiscard]] search::BisectionReport bisect(Experiment& experiment, const BisectRequest& request);

/// What that would take. Builds and writes nothing.
[[nodiscard]] std::vector<search::SeriesForecast> forecast_bisect(Experiment& experiment, const BisectRequest& request);

/// Searches one, and leaves the findings to the caller.
[[nodiscard]] search::BisectionReport bisect(Experiment& experiment, const flags::Target& target,
                                             const BisectRequest& request);

}  // namespace cubisect::investigate
