#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/search/lines.hpp"
#include "harness/search/work.hpp"
#include "harness/stats/comparison.hpp"

namespace cubisect::search {

/// Every answer that a bisection has been given.
struct Evidence {
  std::map<std::string, stats::Comparison> results;  ///< By the request's key.
  std::set<std::string> workload_changes;            ///< Likewise.
  std::vector<stats::Side> failures;                 ///< In the order that they came.
  /// What replays would work out again and again: by the last comparison in it and the metric.
  mutable std::map<std::pair<const stats::Comparison*, std::string>, stats::Summary> summaries;
};

struct Answer {
  enum class Kind { measured, failed, workload_differs, pending };
  Kind kind = Kind::pending;
  const stats::Comparison* result = nullptr;  ///< Set if measured.
};

/// A metric that is followed.
struct Target {
  std::string metric;
  double threshold = 0;
};

/// Where the search gets its measurements. The search is plain code that is run from the start for each decision, and
/// the lab answers it from the evidence. The first request that has no answer becomes the next work; it and all that
/// follow are `pending`, so the search winds down and returns what it knows so far.
class Lab {
 public:
  Lab(const Evidence& evidence, const Options& options) : evidence_(evidence), options_(options) {}

  /// Says what the coming request means for builds. Its `comparisons` are left empty.
  void expect(Work outlook) { outlook_ = std::move(outlook); }

  /// Always on new runs. The options' limits and seed are filled in.
  Answer ask(stats::Request request);

  /// A verdict on one metric: from an earlier comparison of these sides if that reached one, or else from new runs.
  Answer confirm(const stats::Side& base, const stats::Side& head, const Target& target,
                 const std::optional<stats::Estimate>& suspected = std::nullopt);

  /// A request about one metric, with what is known of its noise.
  [[nodiscard]] stats::Request request(const stats::Side& base, const stats::Side& head, const Target& target,
                                       stats::Goal goal) const;

  /// A metric's change from `base` to each side that it was compared with, over all their pairs.
  /// Confirmations are left out: they stand alone.
  [[nodiscard]] std::map<stats::Side, stats::Summary> changes_from(const stats::Side& base,
                                                                   const std::string& metric) const;

  [[nodiscard]] stats::Noise noise(const std::string& metric) const;
  [[nodiscard]] bool measurable(const Line& line, Position position) const;

  /// `slower`, or `faster` in a search for improvements.
  [[nodiscard]] stats::Change sought() const;
  /// 1 or -1: the factor that makes a sought change positive.
  [[nodiscard]] double direction() const { return options_.improvements ? -1 : 1; }

  [[nodiscard]] const Options& options() const { return options_; }
  /// Only what this replay has asked for, so that later evidence cannot alter an earlier decision.
  [[nodiscard]] const std::vector<const stats::Comparison*>& answered() const { return answered_; }
  [[nodiscard]] const std::set<stats::Side>& failed() const { return failed_; }
  [[nodiscard]] const std::optional<Work>& wanted() const { return wanted_; }

 private:
  [[nodiscard]] const stats::Summary& summary_of(const std::vector<const stats::Comparison*>& comparisons,
                                                 const std::string& metric) const;

  const Evidence& evidence_;
  const Options& options_;
  std::vector<const stats::Comparison*> answered_;
  std::set<stats::Side> failed_;
  std::map<std::pair<stats::Side, stats::Side>, int> rounds_;
  Work outlook_;
  std::optional<Work> wanted_;
};

/// The pairs that a verdict takes at least. One fewer than in a lone comparison, as a culprit needs two verdicts.
inline constexpr int pairs_for_verdict = 4;

/// The metric's verdict; undecided where it was not measured, and removed where neither side has it.
[[nodiscard]] stats::Change verdict_on(const Answer& answer, const std::string& metric);

}  // namespace cubisect::search
