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

/// In a fixed time, the span stays level and a printed figure moves as far as the count of turns. Gives the launches of
/// the rarest kernel that moved so, or nothing.
std::string launches_behind(const std::string& metric, const Profile& before, const Profile& after) {
  const auto move = [&](const std::string& path) { return std::log(figure(after, path) / figure(before, path)); };
  const auto printed = after.metrics.find(metric);
  const bool is_rate = printed != after.metrics.end() && printed->second.better == probes::Better::higher;
  const double turns = is_rate ? move(metric) : -move(metric);
  std::string rarest;
  for (const std::string& kernel : kernel_names(before)) {
    const std::string launches = probes::kernel_metric(kernel, "launches");
    if (std::abs(move(launches) - turns) < std::abs(turns) / 4 &&
        (rarest.empty() || figure(before, launches) < figure(before, rarest))) {
      rarest = launches;
    }
  }
  return std::abs(move("gpu/span")) < std::abs(turns) / 3 ? rarest : "";
}

}  // namespace

double figure(const Profile& run, const std::string& path) {
  const auto found = run.metrics.find(path);
  return found == run.metrics.end() ? 0 : found->second.value;
}

std::set<std::string> kernel_names(const Profile& profile) {
  std::set<std::string> names;
  for (const probes::KernelInstance& instance : profile.kernels) {
    names.insert(instance.name);
  }
  return names;
}

std::string turns_behind(const std::string& metric, const Profile& before, const Profile& after) {
  if (metric.starts_with("output/")) {
    return launches_behind(metric, before, after);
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
    part.remark += counter.empty() ? "" : ", in each turn";
  }
  return parts;
}

}  // namespace cubisect::explain
