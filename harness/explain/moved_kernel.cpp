#include "harness/explain/moved_kernel.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>

#include "harness/explain/reasons.hpp"
#include "harness/explain/time_reasons.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::explain {
namespace {

/// By kernel, the least time that it took in any run, for each of the turns that `counter` counts, if any.
std::map<std::string, double> least_kernel_times(const std::vector<probes::Profile>& runs, const std::string& counter) {
  std::map<std::string, double> times;
  for (const probes::Profile& run : runs) {
    for (const auto& [path, metric] : run.metrics) {
      if (const auto kernel = probes::kernel_of(path); kernel && path == probes::kernel_metric(*kernel, "time")) {
        const double time = metric.value / std::max(1.0, figure(run, counter));
        double& least = times.try_emplace(*kernel, time).first->second;
        least = std::min(least, time);
      }
    }
  }
  return times;
}

}  // namespace

std::vector<Reason> moved_kernel_reasons(const std::string& metric, const std::vector<probes::Profile>& before,
                                         const std::vector<probes::Profile>& after) {
  const std::string counter = before.empty() || after.empty() ? "" : turns_behind(metric, before.back(), after.back());
  const std::map<std::string, double> later = least_kernel_times(after, counter);
  double total = 0;
  std::pair<double, std::string> most;
  for (const auto& [kernel, time] : least_kernel_times(before, counter)) {
    total += time;
    most = std::max(most, {later.contains(kernel) ? std::abs(later.at(kernel) - time) : 0, kernel});
  }
  if (most.first <= total / 50) {
    return {};
  }
  std::vector<Reason> reasons = run_reasons(probes::kernel_metric(most.second, "time"), before, after);
  for (Reason& reason : reasons) {
    reason.remark = "in " + most.second + (reason.remark.empty() ? "" : ", " + reason.remark);
  }
  return reasons;
}

}  // namespace cubisect::explain
