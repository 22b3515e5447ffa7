#pragma once

#include <string>
#include <vector>

#include "harness/report/night.hpp"
#include "harness/workflows/criteria.hpp"
#include "harness/workflows/sweep.hpp"

namespace cubisect::workflows {

/// What the branch has gained since the last `sweep --new`, oldest first; on the first night and on a quiet one,
/// just its tip.
[[nodiscard]] std::vector<std::string> new_commits(Lab& lab, const std::string& tip, bool only_tip);

struct NightRequest {
  SweepRequest sweep;
  bool only_new = false;  ///< The commits come from `new_commits`, and the next night starts after them.
  bool check = false;
  bool bisect = false;
  Criteria criteria;
  std::string baseline;  ///< Empty for the last tag.
};

/// Sweeps, and then checks what looks changed.
[[nodiscard]] report::NightReport run_night(Lab& lab, const NightRequest& request);

/// Call it once the report has reached the user: its findings are then not raised again.
void close_night(Lab& lab, const NightRequest& request, const report::NightReport& report);

}  // namespace cubisect::workflows
