#include "harness/search/timeline.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "harness/stats/change_points.hpp"
#include "harness/stats/watch.hpp"

namespace cubisect::search {
namespace {

/// About the standard error of a median, as a fraction: a few runs span some two standard deviations.
double run_noise(const RunSummary& summary) {
  return (summary.max - summary.min) / summary.median / 2 / std::sqrt(summary.runs);
}

std::optional<double> value_of(const RunSummary& summary) {
  return summary.runs > 0 ? std::optional(summary.median) : std::nullopt;
}

/// The clearest steps come first, and each of the others joins one that lies where it may.
std::vector<SeriesStep> joined(std::vector<SeriesStep> single_metrics) {
  std::ranges::stable_sort(single_metrics, {},
                           [](const SeriesStep& step) { return step.stretch.head - step.stretch.base; });
  std::map<std::size_t, SeriesStep> steps;
  for (SeriesStep& step : single_metrics) {
    const auto has_metric = [&](const SeriesStep& other) {
      return std::ranges::count(other.metrics, step.metrics.front().metric, &MovedMetric::metric) > 0;
    };
    auto host = steps.contains(step.at) ? steps.find(step.at) : steps.upper_bound(step.stretch.base);
    if (host == steps.end() || host->first > step.stretch.head) {
      steps.emplace(step.at, std::move(step));
    } else if (!has_metric(host->second)) {
      host->second.metrics.push_back(step.metrics.front());
    }
  }
  std::vector<SeriesStep> in_order;
  std::ranges::move(std::views::values(steps), std::back_inserter(in_order));
  return in_order;
}

}  // namespace

Timeline::Timeline(History history, Criteria criteria) : history_(std::move(history)), criteria_(std::move(criteria)) {
  // Points on the branch come first. Where there are none, as after some imports, dates give the order.
  const auto& points = history_.points;
  for (std::size_t n = 0; n < points.size() && (points[n].position || !points.front().position); ++n) {
    const auto [index, is_new] = indexes_.try_emplace(points[n].commit.hash, commits_.size());
    CommitPoints& measured = is_new ? commits_.emplace_back() : commits_[index->second];
    measured.newest = n;
    const auto quiet = [&](const MetricHistory& metric) {
      return metric.values[n].runs > 0 && !metric.values[n].disturbed;
    };
    if (std::ranges::any_of(history_.metrics, quiet)) {
      measured.trusted.push_back(n);
    }
  }
  for (std::size_t commit = 0; commit < size(); ++commit) {
    if (!trusted_points(commit).empty()) {
      trusted_.push_back(commit);
    }
  }
}

std::optional<std::size_t> Timeline::index_of(const std::string& hash) const {
  const auto found = indexes_.find(hash);
  return found == indexes_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::pair<std::size_t, std::size_t>> Timeline::comparable_points(const CommitSpan& ends) const {
  for (const std::size_t after : std::views::reverse(trusted_points(ends.head))) {
    for (const std::size_t before : trusted_points(ends.base)) {
      if (history_.points[before].environment == history_.points[after].environment) {
        return std::pair(before, after);
      }
    }
  }
  return std::nullopt;
}

bool Timeline::has_gap(const CommitSpan& stretch) const {
  return point(stretch.head).position.value_or(0) - point(stretch.base).position.value_or(0) > 1;
}

std::optional<std::size_t> Timeline::workload_boundary(const CommitSpan& stretch) const {
  for (std::size_t commit = stretch.base + 1; commit <= stretch.head; ++commit) {
    if (point(commit).workload_key != point(commit - 1).workload_key) {
      return commit;
    }
  }
  return std::nullopt;
}

bool Timeline::is_worse(const MovedMetric& moved) const {
  const auto metric = std::ranges::find(history_.metrics, moved.metric,
                                        [](const MetricHistory& one) -> auto& { return one.metric.path; });
  const bool higher_is_better = metric != history_.metrics.end() && metric->metric.better == probes::Better::higher;
  return higher_is_better ? moved.ratio < 1 : moved.ratio > 1;
}

bool Timeline::is_worse(const Finding& finding) const {
  return std::ranges::any_of(finding.metrics, [&](const MovedMetric& moved) { return is_worse(moved); });
}

CommitSpan Timeline::span_of(const std::vector<std::string>& commits) const {
  std::optional<CommitSpan> span;
  for (const std::string& commit : commits) {
    if (const auto index = index_of(commit)) {
      span = {span ? span->base : std::max<std::size_t>(*index, 1) - 1, *index};
    }
  }
  return span.value_or(CommitSpan{});
}

std::vector<std::optional<double>> Timeline::thresholds(std::size_t before, std::size_t after) const {
  Comparison ends{.request = {.criteria = criteria_}};
  ends.metrics.reserve(history_.metrics.size());
  for (const auto& [metric, values] : history_.metrics) {
    ends.metrics.push_back(
        {metric.path, metric.unit, metric.better, value_of(values[before]), value_of(values[after])});
  }
  stats::mark_watched(ends);
  std::vector<std::optional<double>> thresholds;
  thresholds.reserve(ends.metrics.size());
  for (const MetricResult& result : ends.metrics) {
    thresholds.push_back(result.watched ? std::optional(result.threshold) : std::nullopt);
  }
  return thresholds;
}

std::vector<SeriesStep> Timeline::steps_of_each_metric(const std::vector<Shared>& line, double share) const {
  std::vector<SeriesStep> steps;
  std::map<std::pair<std::size_t, std::size_t>, std::vector<std::optional<double>>> known_thresholds;
  for (std::size_t n = 0; n < history_.metrics.size(); ++n) {
    const auto& [metric, summaries] = history_.metrics[n];
    std::vector<const Shared*> places;
    std::vector<double> values;
    std::vector<double> noises;
    for (const Shared& place : line) {
      if (const RunSummary& summary = summaries[place.point]; summary.runs > 0 && summary.median > 0) {
        places.push_back(&place);
        values.push_back(summary.median);
        noises.push_back(run_noise(summary));
      }
    }
    if (values.size() < 2) {
      continue;
    }
    for (const auto& found : stats::find_change_points(values, share * threshold(), stats::median(std::move(noises)))) {
      const std::pair around{places[found.index - 1]->point, places[found.index]->point};
      if (!known_thresholds.contains(around)) {
        known_thresholds[around] = thresholds(around.first, around.second);
      }
      if (const auto least = known_thresholds[around][n]; least && std::abs(found.ratio - 1) >= share * *least) {
        steps.push_back({places[found.index]->first,
                         {places[found.earliest - 1]->last, places[found.latest]->first},
                         {{metric.path, found.ratio, found.interval.low, found.interval.high}}});
      }
    }
  }
  return steps;
}

std::vector<SeriesStep> Timeline::steps() const {
  std::map<std::string, std::vector<Shared>> lines;
  for (const std::size_t commit : trusted_) {
    for (const std::size_t point : trusted_points(commit)) {
      auto& line = lines[history_.points[point].environment];
      // Counting a shared measurement again would make the series look quieter than it is.
      if (!line.empty() && history_.points[line.back().point].measurement == history_.points[point].measurement) {
        line.back().last = commit;
      } else {
        line.push_back({point, commit, commit});
      }
    }
  }
  std::vector<SeriesStep> steps;
  for (const auto& line : std::views::values(lines)) {
    // Each workload has levels of its own, or a step just before a boundary would pass for a spike.
    const auto add = [&](auto first, auto last) {
      std::ranges::move(steps_of_each_metric({first, last}), std::back_inserter(steps));
    };
    auto start = line.begin();
    for (auto next = start + 1; next != line.end(); ++next) {
      if (history_.points[next->point].workload_key != history_.points[start->point].workload_key) {
        add(start, next);
        add(next - 1, next + 1);
        start = next;
      }
    }
    add(start, line.end());
  }
  return joined(std::move(steps));
}

std::vector<MovedMetric> Timeline::moved(std::size_t before, std::size_t after, double share) const {
  std::vector<MovedMetric> metrics;
  for (const SeriesStep& step : steps_of_each_metric({{.point = before}, {.point = after}}, share)) {
    metrics.push_back(step.metrics.front());
  }
  return metrics;
}

}  // namespace cubisect::search
