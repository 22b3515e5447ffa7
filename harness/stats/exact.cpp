#include "harness/stats/exact.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>
#include <vector>

#include "probes/metric_path.hpp"
#include "probes/trace/kernel_name.hpp"

namespace cubisect::stats {
namespace {

struct LoneKernel {
  std::string name;
  std::string stem;       ///< The short name.
  std::string arguments;  ///< Of a template.
  double size = 0;
  bool is_paired = false;
};

/// The kernels of a run by name, each with its number of instructions.
std::map<std::string, double> kernel_sizes(const probes::Metrics& run) {
  std::map<std::string, double> sizes;
  for (const auto& [path, metric] : run) {
    if (path.ends_with("/registers")) {
      const auto size = run.find(probes::sibling(path, "instructions"));
      sizes.try_emplace(probes::decode_segment(probes::segments(path).at(2)),
                        size == run.end() ? 0 : size->second.value);
    }
  }
  return sizes;
}

std::vector<LoneKernel> lone_kernels(const std::map<std::string, double>& own,
                                     const std::map<std::string, double>& other) {
  std::vector<LoneKernel> kernels;
  for (const auto& [name, size] : own) {
    if (!other.contains(name)) {
      const std::string stem = probes::name_kernel(name.substr(0, name.find_first_of("<#"))).name;
      kernels.push_back({name, stem, name.substr(std::min(name.find('<'), name.size())), size});
    }
  }
  return kernels;
}

std::size_t unpaired_stems(const std::vector<LoneKernel>& kernels) {
  std::set<std::string_view> stems;
  for (const LoneKernel& kernel : kernels) {
    if (!kernel.is_paired) {
      stems.insert(kernel.stem);
    }
  }
  return stems.size();
}

/// Gives each kernel that went the likest of those that came and that `fits` it.
template <typename Fits>
void pair_kernels(std::vector<LoneKernel>& gone, std::vector<LoneKernel>& come,
                  std::map<std::string, std::string>& renamed, const Fits& fits) {
  for (LoneKernel& old : gone) {
    const auto likeness = [&](const LoneKernel& heir) {
      const auto shared_start = std::ranges::mismatch(old.arguments, heir.arguments).in1 - old.arguments.begin();
      return std::tuple(!heir.is_paired && fits(old, heir), shared_start, -std::abs(heir.size - old.size));
    };
    const auto heir = old.is_paired ? come.end() : std::ranges::max_element(come, {}, likeness);
    if (heir != come.end() && std::get<0>(likeness(*heir))) {
      renamed.emplace(old.name, heir->name);
      old.is_paired = heir->is_paired = true;
    }
  }
}

}  // namespace

bool is_exact(const probes::Metrics& run) { return !run.empty() && probes::is_exact(run.begin()->first); }

double threshold_for(std::string_view metric, double threshold) {
  constexpr double any_change = 1e-9;  // Not 0, which rounding would reach.
  return probes::is_exact(metric) && !metric.ends_with("/instructions") ? any_change : threshold;
}

std::string deciding_metric(const std::string& metric, const Criteria& criteria) {
  return criteria.watch.empty() && probes::is_exact(metric) && metric.ends_with("/registers")
             ? probes::sibling(metric, "warps")
             : metric;
}

bool is_usually_watched(const Comparison& comparison, const MetricResult& result) {
  if (result.metric.ends_with("/stack") || result.metric.ends_with("/spills")) {
    // A kernel that comes or goes is worth a row only if it has some.
    return (result.base && result.head) || result.base > 0 || result.head > 0;
  }
  const MetricResult* warps =
      result.metric.ends_with("/registers") ? comparison.find(deciding_metric(result.metric)) : nullptr;
  return warps != nullptr && warps->base && warps->head && result.base && result.head &&
         (*result.head - *result.base) * (*warps->head - *warps->base) < 0;
}

std::map<std::string, std::string> renamed_in_code(const probes::Metrics& base, const probes::Metrics& head) {
  const auto before = kernel_sizes(base);
  const auto after = kernel_sizes(head);
  std::vector<LoneKernel> gone = lone_kernels(before, after);
  std::vector<LoneKernel> come = lone_kernels(after, before);
  std::map<std::string, std::string> renamed;
  const auto unchanged = [](const LoneKernel& old, const LoneKernel& heir) {
    return old.size == heir.size && old.arguments == heir.arguments;
  };
  // A new template parameter or an overload leaves the short name as it is.
  pair_kernels(gone, come, renamed, [](const auto& old, const auto& heir) { return old.stem == heir.stem; });
  pair_kernels(gone, come, renamed, unchanged);
  if (unpaired_stems(gone) == unpaired_stems(come)) {
    pair_kernels(gone, come, renamed,
                 [](const auto& old, const auto& heir) { return old.arguments == heir.arguments; });
    pair_kernels(gone, come, renamed, [](const auto& /*old*/, const auto& /*heir*/) { return true; });
  }
  return renamed;
}

void rename_in_code(probes::Metrics& metrics, const std::string& from, const std::string& to) {
  for (auto next = metrics.begin(); next != metrics.end();) {
    const std::string arch(probes::segments(next->first).at(1));
    const std::string prefix = probes::code_metric(arch, from, "");
    const bool is_free = !metrics.contains(probes::code_metric(arch, to, "registers"));
    for (auto entry = metrics.lower_bound(prefix);
         is_free && entry != metrics.end() && entry->first.starts_with(prefix);) {
      auto node = metrics.extract(entry++);
      node.key() = probes::code_metric(arch, to, node.key().substr(prefix.size()));
      metrics.insert(std::move(node));
    }
    next = metrics.lower_bound("code/" + arch + static_cast<char>('/' + 1));
  }
}

}  // namespace cubisect::stats
