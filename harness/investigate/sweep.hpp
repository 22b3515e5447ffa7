#pragma once

#include <string>
#include <vector>

#include "db/commits.hpp"
#include "db/lines.hpp"
#include "harness/experiment/experiment.hpp"
#include "harness/model/sweep.hpp"

namespace cubisect::investigate {

struct SweepRequest {
  std::vector<std::string> commits;  ///< Oldest first.
  std::string tip;                   ///< Of the branch that the experiment follows.
  db::LineEnd end = db::LineEnd::anywhere;
  int runs = 3;
  bool retry_failed = false;
  bool dry_run = false;
  double share_of_time = 1;  ///< Of --max-time, after which no commit is started.
};

/// Measures what is not yet stored of the commits, in every selected benchmark and variant.
[[nodiscard]] SweepReport sweep(Experiment& experiment, const SweepRequest& request);

}  // namespace cubisect::investigate
