#pragma once

#include <string>
#include <vector>

#include "harness/experiment/experiment.hpp"
#include "harness/investigate/sweep.hpp"
#include "harness/search/nightly.hpp"

namespace cubisect::investigate {

/// What the branch has gained since the last `sweep --new`, oldest first; on the first night and on a quiet one,
/// just its tip.
[[nodiscard]] std::vector<std::string> new_commits(Experiment& experiment, const std::string& tip, bool only_tip);

struct NightlyRequest {
  SweepRequest sweep;
  bool only_new = false;  ///< The commits come from `new_commits`, and the next night starts after them.
  bool check = false;
  bool bisect = false;
  Criteria criteria;
  std::string baseline;  ///< Empty for the last tag.
  std::string cleared;   ///< A commit to take for the last cleared tip.
};

/// Sweeps, and then checks what looks changed.
[[nodiscard]] search::NightlyReport run_nightly(Experiment& experiment, const NightlyRequest& request);

/// Call it once the report has reached the user: its findings are then not raised again.
void close_nightly(Experiment& experiment, const NightlyRequest& request, const search::NightlyReport& report);

}  // namespace cubisect::investigate
