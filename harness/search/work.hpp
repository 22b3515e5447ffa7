#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "harness/model/comparison.hpp"
#include "harness/model/inspection.hpp"
#include "harness/model/request.hpp"

namespace cubisect::search {

struct SearchOptions {
  Criteria criteria;
  bool improvements = false;  ///< Look for gains instead.
  std::uint64_t seed = 0;
  bool asks_compiler = true;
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

/// Where a kernel's machine code changes along a row of commits, whose first and last have been measured.
struct Inspect {
  std::vector<std::string> commits;
  std::vector<std::string> kernel;  ///< The name that it is followed under, and any others that it has had.
  std::string architecture;         ///< Empty for that of the card.

  [[nodiscard]] std::string key() const {
    return commits.front() + ".." + commits.back() + " " + kernel.front() + " " + architecture;
  }
};

/// What the search wants next: one of the ways in which it can learn.
using Work = std::variant<Compare, Inspect>;
/// The answer to either.
using Learnt = std::variant<Comparison, Inspection>;

}  // namespace cubisect::search
