#include "harness/search/timeline.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include <array>
#include <numbers>
#include <utility>
#include "harness/stats/change_points.hpp"
#include "harness/stats/estimate.hpp"
#include "harness/stats/exact.hpp"
#include "harness/stats/watch.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::search {
namespace {

/// About the standard error of a median, as a fraction: a few runs span some two standard deviations.
double run_noise(const RunSummary& summary) {
  return (summary.max - summary.min) / summary.median / 2 / std::sqrt(summary.runs);
}

const std::string& path_of(const MetricHistory& history) { return history.metric.path; }

std::optional<double> value_of(const RunSummary& summary) {
  return summary.runs > 0 ? std::optional(summary.median) : std::nullopt;
}

/// Among fewer values, what passes for the series' noise may as well be steps.
constexpr std::size_t fewest_for_levels = 16;

/// How far two values may differ by chance, as a logarithm, where each has this standard deviation.
double scatter(double noise) { return 3.5 * std::numbers::sqrt2 * noise; }

/// What two values show of a move; nothing unless it reaches the threshold, and is clear of their noise.
std::optional<stats::ChangePoint> own_move(double before, double after, double threshold, double noise) {
  auto found = stats::find_change_points(std::array{before, after}, threshold, noise);
  return found.empty() || std::abs(std::log(after / before)) <= scatter(noise) ? std::nullopt
                                                                               : std::optional(found.front());
}

/// The detector gives the ratio of two levels, and sets spikes aside. A listed change must be what its own commits
/// show, so where those disagree with the levels, the neighbours around the step speak for themselves. Where none of
/// them does, the ends of its range may: that one has the index 0.
std::vector<stats::ChangePoint> as_values_show(const stats::ChangePoint& step, const std::vector<double>& values,
                                               double threshold, double noise) {
  if (std::abs(std::log(values[step.index] / values[step.index - 1] / step.ratio)) <= scatter(noise) + 1e-9) {
    return {step};
  }
  std::vector<stats::ChangePoint> steps;
  const auto add = [&](std::size_t before, std::size_t after, std::size_t index) {
    if (const auto move = own_move(values[before], values[after], threshold, noise)) {
      steps.push_back({index, before + 1, after, move->ratio, move->interval});
    }
  };
  for (std::size_t n = std::max<std::size_t>(step.earliest, 2) - 1; n <= step.latest + 1 && n < values.size(); ++n) {
    add(n - 1, n, n);
  }
  if (steps.empty()) {
    add(step.earliest - 1, step.latest, 0);
  }
  return steps;
}

/// Without noise, each move between neighbours is a step. One from 0 gets the ratio 2, as in `as_moved`.
std::vector<stats::ChangePoint> exact_moves(const std::vector<double>& values) {
  std::vector<stats::ChangePoint> steps;
  for (std::size_t n = 1; n < values.size(); ++n) {
    if (values[n] != values[n - 1]) {
      const double ratio = values[n - 1] > 0 ? values[n] / values[n - 1] : 2;
      steps.push_back({n, n, n, ratio, {ratio, ratio}});
    }
  }
  return steps;
}

std::vector<stats::ChangePoint> noisy_moves(const std::vector<double>& values, double threshold, double own_noise) {
  std::vector<stats::ChangePoint> all;
  std::optional<double> noise;
  for (const auto& found : stats::find_change_points(values, threshold, own_noise)) {
    if (!noise) {
      noise = values.size() < fewest_for_levels ? own_noise : stats::series_noise(values, threshold, own_noise);
    }
    std::ranges::move(as_values_show(found, values, threshold, *noise), std::back_inserter(all));
  }
  return all;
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

std::optional<std::size_t> Timeline::index_of(const Finding& finding) const {
  if (const auto own = index_of(finding.commit.hash); own || !finding.position || !finding.is_examined()) {
    return own;
  }
  const auto next = std::ranges::find_if(
      commits_, [&](const CommitPoints& commit) { return history_.points[commit.newest].position > finding.position; });
  return next == commits_.end() ? std::nullopt : std::optional<std::size_t>(next - commits_.begin());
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
  const auto metric = std::ranges::find(history_.metrics, moved.metric, path_of);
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
    ends.metrics.back().varies = values[before].min != values[before].max || values[after].min != values[after].max;
  }
  stats::mark_watched(ends);
  std::vector<std::optional<double>> thresholds;
  thresholds.reserve(ends.metrics.size());
  for (const MetricResult& result : ends.metrics) {
    thresholds.push_back(result.watched ? std::optional(result.threshold) : std::nullopt);
  }
  return thresholds;
}

std::vector<SeriesStep> Timeline::steps_of_each_metric(const std::vector<Shared>& line) const {
  std::vector<SeriesStep> steps;
  std::map<std::pair<std::size_t, std::size_t>, std::vector<std::optional<double>>> known_thresholds;
  for (std::size_t n = 0; n < history_.metrics.size(); ++n) {
    const auto& [metric, summaries] = history_.metrics[n];
    const bool is_exact = probes::is_exact(metric.path);
    std::vector<const Shared*> places;
    std::vector<double> values;
    std::vector<double> noises;
    for (const Shared& place : line) {
      if (const RunSummary& summary = summaries[place.point]; summary.runs > 0 && (summary.median > 0 || is_exact)) {
        places.push_back(&place);
        values.push_back(summary.median);
        noises.push_back(run_noise(summary));
      }
    }
    if (values.size() < 2) {
      continue;
    }
    auto all = is_exact ? exact_moves(values) : noisy_moves(values, threshold(), stats::median(std::move(noises)));
    for (stats::ChangePoint& found : all) {
      const bool placed = found.index > 0;
      found.index = placed ? found.index : found.latest;
      const std::pair around{places[found.index - 1]->point, places[found.index]->point};
      if (!known_thresholds.contains(around)) {
        known_thresholds[around] = thresholds(around.first, around.second);
      }
      if (const auto least = known_thresholds[around][n]; least && std::abs(found.ratio - 1) >= *least) {
        steps.push_back({places[found.index]->first,
                         {places[found.earliest - 1]->last, places[found.latest]->first},
                         {{metric.path, found.ratio, found.interval.low, found.interval.high}},
                         placed});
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

double Timeline::noise_of(const MetricHistory& metric) const {
  const auto [known, is_new] = noises_.try_emplace(metric.metric.path);
  if (is_new && !probes::is_exact(metric.metric.path)) {
    std::vector<double> values;
    std::vector<double> noises;
    std::optional<std::int64_t> last;
    for (const std::size_t commit : trusted_) {
      const std::size_t point = trusted_points(commit).back();
      const RunSummary& summary = metric.values[point];
      if (summary.runs > 0 && summary.median > 0 &&
          std::exchange(last, history_.points[point].measurement) != history_.points[point].measurement) {
        values.push_back(summary.median);
        noises.push_back(run_noise(summary));
      }
    }
    known->second = values.empty() ? 0 : stats::series_noise(values, threshold(), stats::median(std::move(noises)));
  }
  return known->second;
}

std::vector<MovedMetric> Timeline::shown_by(const CommitSpan& ends, const std::vector<MovedMetric>& metrics) const {
  const auto points = workload_boundary(ends) ? std::nullopt : comparable_points(ends);
  std::vector<MovedMetric> shown = points ? moved(points->first, points->second) : std::vector<MovedMetric>();
  std::erase_if(shown, [&](const MovedMetric& move) {
    const auto history = std::ranges::find(history_.metrics, move.metric, path_of);
    return std::ranges::count(metrics, move.metric, &MovedMetric::metric) == 0 ||
           std::abs(std::log(move.ratio)) <= scatter(noise_of(*history));
  });
  return shown;
}

bool Timeline::breaches(const Finding& finding) const {
  const std::size_t head = commits_[index_of(finding).value()].newest;
  const auto least = thresholds(head, head);
  return std::ranges::any_of(finding.metrics, [&](const MovedMetric& moved) {
    const std::size_t n = std::ranges::find(history_.metrics, moved.metric, path_of) - history_.metrics.begin();
    const auto limit = criteria_.watch.empty() && stats::takes_pairs(moved.metric)
                           ? stats::threshold_for(moved.metric, threshold())
                       : n < least.size() ? least[n]
                                          : std::nullopt;
    return limit && is_worse(moved) && std::abs(moved.ratio - 1) >= *limit;
  });
}

std::vector<MovedMetric> Timeline::moved(std::size_t before, std::size_t after) const {
  std::vector<MovedMetric> metrics;
  for (const SeriesStep& step : steps_of_each_metric({{.point = before}, {.point = after}})) {
    metrics.push_back(step.metrics.front());
  }
  return metrics;
}

}  // namespace cubisect::search
