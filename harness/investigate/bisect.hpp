#pragma once

#include <string>
#include <vector>

#include "harness/experiment/experiment.hpp"
#include "harness/investigate/git_ancestry.hpp"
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

/// Searches the commits of another repository, between the request's ends, by building the side that stands for each.
/// Stores its runs under `record`, and no finding.
[[nodiscard]] search::SearchResult search_sides(Experiment& experiment, const flags::Target& target,
                                                const BisectRequest& request, const git::Repository& graph,
                                                const SideOf& side_of, const db::Search& record);

}  // namespace cubisect::investigate
