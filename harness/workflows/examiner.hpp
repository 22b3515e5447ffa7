#pragma once

#include <string>
#include <vector>

#include "harness/report/bisection.hpp"
#include "harness/report/comparison.hpp"
#include "harness/workflows/changes.hpp"
#include "harness/workflows/criteria.hpp"

namespace cubisect::workflows {

/// Measures again where one series looks changed, and stores what holds. It stops quietly when the time runs out.
class Examiner {
 public:
  Examiner(Lab& lab, Setup setup, Criteria criteria, bool bisects)
      : lab_(lab), setup_(std::move(setup)), criteria_(std::move(criteria)), bisects_(bisects) {}

  /// The series as it stands now.
  [[nodiscard]] Survey survey() const;

  /// Pairs the ends of each step, jump and blind spot among the swept commits, and bisects those that are slower.
  /// Steps and blind spots are also looked for so many commits before them.
  void examine(const Survey& survey, const changes::Stretch& swept, std::size_t look_back);
  void examine(const changes::Creep& creep);
  void examine(db::Change suspect);

  [[nodiscard]] const std::vector<report::BisectionReport>& bisections() const { return bisections_; }

 private:
  /// Nothing if the time ran out.
  std::optional<report::SeriesComparison> pair_ends(const db::Change& change, const Criteria& criteria);
  [[nodiscard]] std::vector<changes::Stretch> printed_workload_boundaries(const changes::Timeline& timeline,
                                                                          const changes::Stretch& swept) const;
  void locate(const db::Change& slower);
  [[nodiscard]] std::vector<db::Change> changes_in(const search::Verdict& verdict, const db::Change& slower) const;

  Lab& lab_;
  Setup setup_;
  Criteria criteria_;
  bool bisects_;
  std::vector<report::BisectionReport> bisections_;
};

}  // namespace cubisect::workflows
