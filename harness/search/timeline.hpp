#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <map>
#include "harness/model/finding.hpp"
#include "harness/model/history.hpp"
#include "harness/model/request.hpp"

namespace cubisect::search {

/// What lies after one of a Timeline's commits, up to and including another.
struct CommitSpan {
  std::size_t base = 0;
  std::size_t head = 0;

  [[nodiscard]] bool holds(const CommitSpan& other) const { return base <= other.base && other.head <= head; }
  [[nodiscard]] bool overlaps(const CommitSpan& other) const { return base < other.head && other.base < head; }
};

/// A step that the stored medians show.
struct SeriesStep {
  std::size_t at = 0;  ///< The likeliest commit.
  CommitSpan stretch;  ///< Where it may truly lie.
  std::vector<MovedMetric> metrics;
  bool placed = true;  ///< Otherwise only the ends of the stretch show it, and no two neighbours.
};

/// One series' measured commits along the swept branch, by index. Disturbed results count for nothing here.
class Timeline {
 public:
  Timeline(History history, Criteria criteria);

  [[nodiscard]] std::size_t size() const { return commits_.size(); }
  [[nodiscard]] double threshold() const { return criteria_.threshold; }
  [[nodiscard]] const History& history() const { return history_; }
  /// The commit's newest measurement.
  [[nodiscard]] const Point& point(std::size_t commit) const { return history_.points[commits_[commit].newest]; }
  [[nodiscard]] std::optional<std::size_t> index_of(const std::string& hash) const;

  /// For a finding whose own commit was never measured, that of the first one after it that was.
  [[nodiscard]] std::optional<std::size_t> index_of(const Finding& finding) const;

  /// The commits that have an undisturbed result, and for each of them those points, the newest last.
  [[nodiscard]] const std::vector<std::size_t>& trusted() const { return trusted_; }
  [[nodiscard]] const std::vector<std::size_t>& trusted_points(std::size_t commit) const {
    return commits_[commit].trusted;
  }
  /// A point of each commit, in the newest environment that they share.
  [[nodiscard]] std::optional<std::pair<std::size_t, std::size_t>> comparable_points(const CommitSpan& ends) const;

  /// Whether commits of the branch lie inside it that are not its head.
  [[nodiscard]] bool has_gap(const CommitSpan& stretch) const;
  /// The first commit in it whose workload differs from the one before.
  [[nodiscard]] std::optional<std::size_t> workload_boundary(const CommitSpan& stretch) const;
  [[nodiscard]] bool is_worse(const MovedMetric& moved) const;
  /// In at least one metric.
  [[nodiscard]] bool is_worse(const Finding& finding) const;
  /// From the commit before the first of these that has a result, to the last; empty where none has.
  [[nodiscard]] CommitSpan span_of(const std::vector<std::string>& commits) const;

  /// The steps in watched metrics within each environment; all that one commit moves is one step.
  [[nodiscard]] std::vector<SeriesStep> steps() const;
  /// The watched metrics that differ between two points by their threshold, and by more than their runs scatter.
  [[nodiscard]] std::vector<MovedMetric> moved(std::size_t before, std::size_t after) const;
  /// Those of these metrics in which the two ends differ, by the threshold and by more than the series scatters.
  [[nodiscard]] std::vector<MovedMetric> shown_by(const CommitSpan& ends,
                                                  const std::vector<MovedMetric>& metrics) const;

  /// Whether the finding moves a watched metric for the worse, and by its threshold.
  [[nodiscard]] bool breaches(const Finding& finding) const;

  /// By metric: the threshold that it is judged by between two points, or nothing where it is not watched.
  [[nodiscard]] std::vector<std::optional<double>> thresholds(std::size_t before, std::size_t after) const;

 private:
  struct CommitPoints {
    std::size_t newest = 0;
    std::vector<std::size_t> trusted;
  };
  /// One measurement, and the neighbouring commits that share it.
  struct Shared {
    std::size_t point = 0;
    std::size_t first = 0;
    std::size_t last = 0;
  };

  [[nodiscard]] double noise_of(const MetricHistory& metric) const;
  [[nodiscard]] std::vector<SeriesStep> steps_of_each_metric(const std::vector<Shared>& line) const;

  History history_;
  Criteria criteria_;
  std::vector<CommitPoints> commits_;
  std::vector<std::size_t> trusted_;
  mutable std::map<std::string, double> noises_;  ///< By metric.
  std::unordered_map<std::string, std::size_t> indexes_;
};

}  // namespace cubisect::search
