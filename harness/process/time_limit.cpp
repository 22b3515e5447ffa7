#include "harness/process/time_limit.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

namespace cubisect::process {

double chosen_timeout(StepKind kind, double longest, double left) {
  constexpr double hour = 3600;
  if (longest <= 0) {
    return 24 * hour;
  }
  // All of a build's known times may be those of a warm cache.
  const double generous = kind == StepKind::build ? std::max(20 * longest, 4 * hour) : std::max(20 * longest, hour / 4);
  return std::ceil(std::clamp(left, std::max(10 * longest, 10.0), generous));
}

void limit_time(ProcessSpec& spec, const std::string& name, StepKind kind, double longest, double deadline) {
  if (!spec.timeout_seconds) {
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    spec.timeout_seconds =
        chosen_timeout(kind, longest, deadline > 0 ? deadline - now.count() : std::numeric_limits<double>::infinity());
    spec.hanging = name;
  }
}

}  // namespace cubisect::process
