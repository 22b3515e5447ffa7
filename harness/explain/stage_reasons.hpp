#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/reason.hpp"
#include "probes/profile.hpp"

namespace cubisect::explain {

/// A stage of a kernel, whose figures may explain a metric.
struct KernelStage {
  std::string kernel;
  std::string stage;   ///< Empty if none accounts for the change.
  std::string remark;  ///< Names others that moved with it.
};

/// The stage that the metric names, or else the one of its kernel that took on most of the change.
[[nodiscard]] std::optional<KernelStage> moved_stage(const std::string& metric,
                                                     const std::vector<probes::Profile>& before,
                                                     const std::vector<probes::Profile>& after);

/// Its time, and the kernel's waits and idle threads, as one pair of runs shows them.
[[nodiscard]] std::vector<Reason> stage_figures(const KernelStage& moved, const probes::Profile& before,
                                                const probes::Profile& after);

}  // namespace cubisect::explain
