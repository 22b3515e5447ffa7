#pragma once

#include <map>
#include <string>
#include <vector>

#include "db/store.hpp"
#include "harness/git/repository.hpp"
#include "harness/model/run.hpp"

namespace cubisect::investigate {

/// Where a search should look first. Hints never decide: a wrong one only costs builds.
struct Hints {
  const git::Repository& repository;
  const db::Store& store;
  Series series;
  UnixTime search_started = 0;
  std::vector<std::string> paths;  ///< Globs; without them, the files that mention the kernel.
  double threshold = 0;
  bool improvements = false;

  /// As search::Ancestry::hints, for a first-parent line.
  [[nodiscard]] std::vector<double> weights(const std::string& metric, const std::vector<std::string>& commits) const;
};

}  // namespace cubisect::investigate
