#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include <functional>
#include "harness/model/request.hpp"

namespace cubisect::search {

struct SearchOptions {
  Criteria criteria;
  bool improvements = false;  ///< Look for gains instead.
  std::uint64_t seed = 0;
  /// What is known beforehand of how far builds scatter in a metric, as a fraction; 0 for nothing.
  std::function<double(const std::string& metric)> scatter;
};

/// A comparison that the search wants, and what it means for builds.
struct Compare {
  Request request;
  std::vector<Side> keep;           ///< Builds that may be wanted again. The pool should evict others before these.
  std::vector<Side> likely_builds;  ///< Worth building ahead, where builders stand idle.
  int builds_left = 0;              ///< An estimate, beyond those that the request needs.
};

/// What the search wants next: one of the ways in which it can learn.
using Work = std::variant<Compare>;

}  // namespace cubisect::search
