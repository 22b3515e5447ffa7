#include "harness/explain/time_reasons.hpp"

#include <algorithm>
#include <cmath>

#include "probes/metric_path.hpp"

namespace cubisect::explain {
namespace {

using probes::Profile;
namespace unit = probes::unit;

double warm_up_of(const Profile& run) {
  double sum = 0;
  for (const std::string& kernel : kernel_names(run)) {
    sum += figure(run, probes::kernel_metric(kernel, "warm_up"));
  }
  return sum;
}

/// In a fixed time, a printed figure moves about as far as the count of launches, and the span stays level.
bool follows_the_launches(const std::string& metric, const Profile& before, const Profile& after) {
  const auto move = [&](const std::string& path) {
    return std::abs(std::log(figure(after, path) / figure(before, path)));
  };
  const double launches = move("gpu/launches");
  return move("gpu/span") < launches / 3 && move(metric) > launches / 2 && move(metric) < launches * 2;
}

}  // namespace

double figure(const Profile& run, const std::string& path) {
  const auto found = run.metrics.find(path);
  return found == run.metrics.end() ? 0 : found->second.value;
}

std::set<std::string> kernel_names(const Profile& profile) {
  std::set<std::string> names;
  for (const KernelInstance& instance : profile.kernels) {
    names.insert(instance.name);
  }
  return names;
}

std::string turns_behind(const std::string& metric, const Profile& before, const Profile& after) {
  if (metric.starts_with("output/")) {
    return follows_the_launches(metric, before, after) ? "gpu/launches" : "";
  }
  return metric.ends_with("/period")             ? probes::sibling(metric, "launches")
         : metric.ends_with("/span_per_opening") ? "gpu/stretches"
         : metric.ends_with("/span_per_launch")  ? "gpu/launches"
                                                 : "";
}

std::vector<Reason> time_figures(const std::string& metric, const Profile& before, const Profile& after) {
  constexpr double least_of_the_largest = 0.1;
  constexpr double least_of_the_span = 0.005;
  std::vector<Reason> parts;
  const std::string counter = turns_behind(metric, before, after);
  const auto turns = [&](const Profile& run) { return std::max(1.0, figure(run, counter)); };
  const auto add = [&](ReasonKind kind, const char* remark, const auto& time_of) {
    parts.push_back({kind, time_of(before) / turns(before), time_of(after) / turns(after), unit::nanoseconds, remark});
  };
  if (metric != "gpu/time" && metric != "gpu/busy") {
    add(ReasonKind::kernel_time, "with a kernel running", [](const Profile& run) { return figure(run, "gpu/busy"); });
    add(ReasonKind::copy_time, "copies between kernels", [](const Profile& run) { return figure(run, "gpu/copying"); });
    add(ReasonKind::idle_time, "waits between kernels", [](const Profile& run) {
      return figure(run, "gpu/span") - figure(run, "gpu/busy") - figure(run, "gpu/copying");
    });
  }
  if (probes::is_wall(metric) || metric.ends_with("/span_per_opening")) {
    const std::string whole = metric.starts_with("range/") ? probes::sibling(metric, "span") : "process/wall";
    add(ReasonKind::outside_time, "before the first kernel and after the last",
        [&](const Profile& run) { return figure(run, whole) - figure(run, "gpu/span"); });
  }
  add(ReasonKind::overlap, "",
      [](const Profile& run) { return std::max(0.0, figure(run, "gpu/time") - figure(run, "gpu/busy")); });
  parts.back().remark = parts.back().after < parts.back().before ? "overlap was lost" : "kernels side by side";
  add(ReasonKind::warm_up, "tuning or warm-up", warm_up_of);
  const auto move = [](const Reason& part) {
    return std::abs(std::get<double>(part.after) - std::get<double>(part.before));
  };
  const double least = std::max(least_of_the_largest * move(std::ranges::max(parts, {}, move)),
                                least_of_the_span * figure(before, "gpu/span") / turns(before));
  std::erase_if(parts, [&](const Reason& part) { return move(part) < least; });
  for (Reason& part : parts) {
    part.remark += counter.empty() ? "" : counter == "gpu/launches" ? ", for each launch" : ", in each turn";
  }
  return parts;
}

}  // namespace cubisect::explain
