#pragma once

#include <map>
#include <string>
#include <vector>

#include "db/records.hpp"
#include "db/store.hpp"
#include "harness/git/repository.hpp"

namespace cubisect::workflows {

/// Where a search should look first. Hints never decide: a wrong one only costs builds.
struct Hints {
  const git::Repository& repository;
  const db::Store& store;
  db::Series series;
  db::UnixTime search_started = 0;
  std::vector<std::string> paths;  ///< Globs; without them, the files that mention the kernel.
  double threshold = 0;
  bool improvements = false;

  /// As search::History::hints, for a first-parent line.
  [[nodiscard]] std::vector<double> weights(const std::string& metric, const std::vector<std::string>& commits) const;
};

}  // namespace cubisect::workflows
