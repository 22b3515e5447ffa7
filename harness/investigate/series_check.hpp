#pragma once

#include <map>
#include <set>

#include "harness/investigate/nightly.hpp"
#include "harness/results/findings.hpp"

namespace cubisect::investigate {

/// The pairs and bisects of one night in one series, and what they put on record. Nothing is measured twice, and it
/// stops quietly when the time runs out.
class SeriesCheck {
 public:
  /// Each bisect that it makes is added to `bisections`.
  SeriesCheck(Experiment& experiment, const flags::Target& target, const NightlyRequest& request,
              std::vector<search::BisectionReport>& bisections)
      : experiment_(experiment), target_(target), request_(request), bisections_(bisections), series_(read()) {}

  /// The reference stays good, and follows what is stored.
  [[nodiscard]] const results::StoredSeries& series() const { return series_; }
  void read_again() { series_ = read(); }
  void save(const std::vector<Finding>& findings);

  /// Nothing if the time ran out.
  std::optional<Comparison> pair(const std::string& base, const std::string& head, const Criteria& criteria);
  /// For `ends` that did other work: the sum of the pairs that lead from one to the other. Nothing if that was cut off.
  std::optional<Comparison> pair_across_workloads(const Comparison& ends);
  /// Whether a slower pair is bisected. Only that tells a fusion or new overlap from a slowdown, so it is done then
  /// though not asked for.
  [[nodiscard]] bool searches(const Comparison& ends) const;
  const search::SearchResult& search_between(const std::string& base, const std::string& head);

  /// Confirms or dismisses each.
  void examine(const std::vector<Finding>& suspects);
  void examine(const search::Creep& creep);

  /// Puts what a bisect finds between its ends in its place.
  void locate(Finding slower);

 private:
  using EndCommits = std::pair<std::string, std::string>;

  [[nodiscard]] results::StoredSeries read() const;

  Experiment& experiment_;
  const flags::Target& target_;
  const NightlyRequest& request_;
  std::vector<search::BisectionReport>& bisections_;
  results::StoredSeries series_;
  std::map<EndCommits, Comparison> pairs_;
  std::map<EndCommits, search::SearchResult> searches_;
  std::set<EndCommits> examined_;
};

}  // namespace cubisect::investigate
