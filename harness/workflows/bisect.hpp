#pragma once

#include <string>
#include <vector>

#include "harness/report/bisection.hpp"
#include "harness/workflows/criteria.hpp"

namespace cubisect::workflows {

struct BisectRequest {
  std::string good;  ///< Full hashes.
  std::string bad;
  Criteria criteria;
  bool improvements = false;
  std::vector<std::string> hint_paths;
};

/// Searches each of the setups, one after another.
[[nodiscard]] report::BisectionReport bisect(Lab& lab, const std::vector<Setup>& setups, const BisectRequest& request);

}  // namespace cubisect::workflows
