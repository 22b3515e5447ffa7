#pragma once

#include <string>
#include <vector>

#include "harness/investigate/bisect.hpp"

// What all kinds of bisect share.
namespace cubisect::investigate {

/// What is searched. The search takes each node for a commit, and never learns what is built for it.
struct Nodes {
  const search::Ancestry& history;
  SideOf side_of;  ///< None for the project's own commits.

  [[nodiscard]] Side real(const Side& side) const { return side_of ? side_of(side.commit) : side; }
};

/// The result names nodes, but its `ends` and confirmations hold the sides that were run.
[[nodiscard]] search::SearchResult search_series(Experiment& experiment, const flags::Target& target,
                                                 const BisectRequest& request, const Nodes& nodes,
                                                 const db::Search& record, bool with_stored_scatter);

[[nodiscard]] search::SeriesForecast forecast_series(Experiment& experiment, const flags::Target& target,
                                                     const BisectRequest& request, const Nodes& nodes);

/// The arguments that a later command needs in order to measure the same series.
[[nodiscard]] std::vector<std::string> selection(const Experiment& experiment, const flags::Target& target);

/// Closes the searches, unless the time limit has cut them short, and gives the report its effort.
void finish(Experiment& experiment, const std::vector<db::Search>& records, search::BisectionReport& report);

}  // namespace cubisect::investigate
