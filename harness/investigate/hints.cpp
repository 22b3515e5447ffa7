#include "harness/investigate/hints.hpp"

#include <algorithm>
#include <functional>

#include "db/results.hpp"
#include "harness/git/path_filter.hpp"
#include "harness/search/ancestry.hpp"
#include "harness/stats/estimate.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::investigate {
namespace {

using Commits = std::vector<std::string>;

std::function<bool(const std::string&)> suspect_files(const Hints& hints, const std::string& metric,
                                                      const std::string& tip) {
  if (!hints.paths.empty()) {
    return [filter = git::PathFilter(hints.paths)](const std::string& file) { return filter.takes(file); };
  }
  const auto kernel = probes::kernel_of(metric);
  if (!kernel) {
    return {};
  }
  return [files = hints.repository.files_mentioning(tip, *kernel)](const std::string& file) {
    return std::ranges::find(files, file) != files.end();
  };
}

std::vector<double> touching(const Hints& hints, const std::string& metric, const Commits& commits) {
  std::vector<double> weights(commits.size());
  const auto is_suspect = suspect_files(hints, metric, commits.back());
  for (std::size_t n = 0; is_suspect && n < commits.size(); ++n) {
    const auto parents = hints.repository.info(commits[n]).parents;
    if (!parents.empty() && std::ranges::any_of(hints.repository.changed_files(parents[0], commits[n]), is_suspect)) {
      weights[n] = 1;
    }
  }
  return weights;
}

/// The metric's medians by commit, signed so that the change that is looked for is a rise.
std::map<std::string, double> swept_values(const Hints& hints, const std::string& metric) {
  const History history =
      db::read_history(hints.store, hints.series, [&](const MetricInfo& info) { return info.path == metric; });
  std::map<std::string, double> values;
  for (const auto& [info, summaries] : history.metrics) {
    const double sign = (info.better == probes::Better::higher) == hints.improvements ? 1 : -1;
    for (std::size_t n = 0; n < summaries.size(); ++n) {
      const Point& point = history.points[n];
      if (summaries[n].runs == 0 || summaries[n].disturbed) {
        continue;
      }
      // The search's own runs are left out, so that a resumed one gets the same hints and retraces its steps.
      std::vector<double> samples{summaries[n].median};
      if (point.measured >= hints.search_started) {
        samples.clear();
        for (const Run& run : db::point_runs(hints.store, point)) {
          if (const auto found = run.profile.metrics.find(metric); !run.pairing && found != run.profile.metrics.end()) {
            samples.push_back(found->second.value);
          }
        }
      }
      if (!samples.empty()) {
        values[point.commit.hash] = sign * stats::median(samples);
      }
    }
  }
  return values;
}

/// Adds weight to the stretches between swept commits over which the metric stepped.
void add_stored_steps(std::vector<double>& weights, const Hints& hints, const std::string& metric,
                      const Commits& commits) {
  const auto values = swept_values(hints, metric);
  const auto parents = hints.repository.info(commits.front()).parents;
  auto last = parents.empty() ? values.end() : values.find(parents.front());
  const std::vector<double> touched = weights;
  for (std::size_t n = 0, first = 0; n < commits.size(); ++n) {
    const auto value = values.find(commits[n]);
    if (value == values.end()) {
      continue;
    }
    if (last != values.end() && value->second - last->second >= hints.threshold * std::abs(last->second)) {
      const auto share = [&](std::size_t inside) { return 0.1 + touched[inside]; };
      double whole = 0;
      for (std::size_t inside = first; inside <= n; ++inside) {
        whole += share(inside);
      }
      for (std::size_t inside = first; inside <= n; ++inside) {
        weights[inside] = 1 + search::weight_of_stored_step * share(inside) / whole;
      }
    }
    last = value;
    first = n + 1;
  }
}

}  // namespace

std::vector<double> Hints::weights(const std::string& metric, const std::vector<std::string>& commits) const {
  if (commits.empty()) {
    return {};
  }
  std::vector<double> weights = touching(*this, metric, commits);
  add_stored_steps(weights, *this, metric, commits);
  return std::ranges::max(weights) > 0 ? weights : std::vector<double>();
}

}  // namespace cubisect::investigate
