#include "harness/stats/renames.hpp"

#include <algorithm>
#include <vector>

#include "harness/stats/exact.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::stats {
namespace {

void rename_kernel(probes::Metrics& metrics, const std::string& from, const std::string& to) {
  if (is_exact(metrics)) {
    rename_in_code(metrics, from, to);
    return;
  }
  const std::string prefix = probes::kernel_metric(from, "");
  if (metrics.contains(probes::kernel_metric(to, "time"))) {
    return;
  }
  for (auto entry = metrics.lower_bound(prefix); entry != metrics.end() && entry->first.starts_with(prefix);) {
    auto node = metrics.extract(entry++);
    node.key() = probes::kernel_metric(to, node.key().substr(prefix.size()));
    metrics.insert(std::move(node));
  }
}

/// The kernels with half a percent of the time that the other run lacks. One that is watched on either side has that.
std::vector<std::string> kernels_only_in(const probes::Metrics& run, const probes::Metrics& other) {
  const auto total = run.find("gpu/time");
  std::vector<std::string> names;
  for (const auto& [path, metric] : run) {
    if (path.ends_with("/time") && !other.contains(path) &&
        (total == run.end() || metric.value >= total->second.value / 200)) {
      if (const auto kernel = probes::kernel_of(path); kernel && path == probes::kernel_metric(*kernel, "time")) {
        names.push_back(*kernel);
      }
    }
  }
  return names;
}

}  // namespace

void follow_renames(const Request& request, probes::Metrics& base, probes::Metrics& head,
                    std::map<std::string, std::string>& renamed) {
  const auto gone = kernels_only_in(base, head);
  const auto come = kernels_only_in(head, base);
  if (is_exact(head)) {
    renamed.merge(renamed_in_code(base, head));
  } else if (gone.size() == 1 && come.size() == 1 &&
             std::ranges::none_of(request.criteria.watch,
                                  [&](const std::string& glob) { return probes::kernel_of(glob) == gone.front(); })) {
    renamed.emplace(gone.front(), come.front());
  }
  for (const auto& [old_name, new_name] : renamed) {
    const auto known = request.aliases.find(old_name);
    rename_kernel(base, old_name, known == request.aliases.end() ? new_name : known->second);
    rename_kernel(head, new_name, known == request.aliases.end() ? new_name : known->second);
  }
  for (const auto& [alias, name] : request.aliases) {
    rename_kernel(base, alias, name);
    rename_kernel(head, alias, name);
  }
}

}  // namespace cubisect::stats
