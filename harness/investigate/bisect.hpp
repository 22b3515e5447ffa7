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
};

/// Searches each of the setups, one after another.
[[nodiscard]] search::BisectionReport bisect(Experiment& experiment, const std::vector<flags::Target>& targets,
                                             const BisectRequest& request);

}  // namespace cubisect::investigate
