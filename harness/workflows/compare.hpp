#pragma once

#include <optional>
#include <string>

#include "harness/report/comparison.hpp"
#include "harness/workflows/criteria.hpp"

namespace cubisect::workflows {

struct CompareRequest {
  std::string base;  ///< Full hashes.
  std::string head;
  flags::Settings base_settings;  ///< On top of the project's own.
  flags::Settings head_settings;
  Criteria criteria;
  std::optional<int> min_pairs;
};

/// Compares two commits in every selected benchmark and variant.
[[nodiscard]] report::ComparisonReport compare(Lab& lab, const CompareRequest& request);

/// Compares them in one.
[[nodiscard]] report::SeriesComparison compare(Lab& lab, const Subject& base, const Subject& head,
                                               const Criteria& criteria, std::optional<int> min_pairs = std::nullopt);

}  // namespace cubisect::workflows
