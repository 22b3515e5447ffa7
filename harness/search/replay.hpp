#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/model/comparison.hpp"
#include "harness/search/lines.hpp"
#include "harness/search/result.hpp"
#include "harness/search/work.hpp"

namespace cubisect::search {

/// Every answer that a bisection has been given.
struct Evidence {
  std::map<std::string, Comparison> results;  ///< By the request's key.
  std::map<std::string, Inspection> inspections;
  /// What replays would work out again and again: by the last comparison in it and the metric.
  mutable std::map<std::pair<const Comparison*, std::string>, Summary> summaries;
};

struct Answer {
  enum class Status { measured, failed, workload_differs, pending };
  Status kind = Status::pending;
  const Comparison* result = nullptr;  ///< Set if measured.
};

/// Why a side cannot be measured.
struct SideFault {
  std::string way;  ///< Equal where two sides fail alike. Empty where the recipe is at fault, and not the commit.
  std::string message;
  bool in_build = false;
  bool after_good_runs = false;  ///< So it fails only now and then.
};

/// A metric that is followed.
struct FollowedMetric {
  std::string metric;
  double threshold = 0;
  double scale = 0;  ///< For `Request::scale`.
};

/// Where the search gets its measurements. The search is plain code that is run from the start for each decision, and
/// the replay answers it from the evidence. The first request that has no answer becomes the next work; it and all that
/// follow are `pending`, so the search winds down and returns what it knows so far.
class Replay {
 public:
  /// `line` leads from the start to BAD.
  Replay(const Evidence& evidence, const SearchOptions& options, Lines& lines, const Line& line)
      : evidence_(evidence), options_(options), lines_(lines), line_(line) {}

  /// Says what the coming request means for builds. Its own `request` is left empty.
  void expect(Compare outlook) { outlook_ = std::move(outlook); }

  /// Always on new runs. The options' limits and seed are filled in.
  Answer ask(Request request);

  /// Like `ask`, even if the head has failed before. If it now passes, that failure is forgotten.
  Answer retry(Request request);

  /// A verdict on one metric: from an earlier comparison of these sides if that reached one, or else from new runs.
  Answer confirm(const Side& base, const Side& head, const FollowedMetric& target,
                 const std::optional<Estimate>& suspected = std::nullopt);

  /// Null while it is pending.
  const Inspection* inspect(const Stretch& stretch, const std::string& kernel, const std::string& architecture);

  /// A request about one metric, with what is known of its noise.
  [[nodiscard]] Request request(const Side& base, const Side& head, const FollowedMetric& target, Goal goal) const;

  /// A metric's change from `base` to each side that it was compared with, over all their pairs.
  /// Confirmations are left out: they stand alone.
  [[nodiscard]] std::map<Side, Summary> changes_from(const Side& base, const std::string& metric) const;

  [[nodiscard]] Noise noise(const std::string& metric) const;
  [[nodiscard]] bool measurable(const Line& line, Position position) const;

  /// Null unless the side has failed, or given a wrong result.
  [[nodiscard]] const SideFault* fault_of(const Side& side) const;

  /// How far builds scatter in a metric, as a fraction: what the options know, or what a search has since learnt.
  [[nodiscard]] double scatter(const std::string& metric) const;
  void learn_scatter(const std::string& metric, double scatter) { scatters_[metric] = scatter; }

  /// Every verdict from now on takes so many pairs; 0 for the usual number.
  void require_pairs(int pairs) { least_pairs_ = pairs; }
  [[nodiscard]] int required_pairs() const { return least_pairs_; }

  /// The path that a followed metric has in the head of a comparison, which may be from before a renaming.
  [[nodiscard]] std::string path_in(const Comparison& comparison, const std::string& metric) const;

  /// The one path that stands for a metric under all the names of its kernel.
  [[nodiscard]] std::string filed_path(const std::string& metric) const;

  /// `slower`, or `faster` in a search for improvements.
  [[nodiscard]] Change sought() const;
  /// 1 or -1: the factor that makes a sought change positive.
  [[nodiscard]] double direction() const { return options_.improvements ? -1 : 1; }

  [[nodiscard]] const SearchOptions& options() const { return options_; }
  /// Only what this replay has asked for, so that later evidence cannot alter an earlier decision.
  [[nodiscard]] const std::vector<const Comparison*>& answered() const { return answered_; }
  [[nodiscard]] const std::map<Hash, std::string>& failures() const { return failures_; }
  [[nodiscard]] const std::map<Hash, std::vector<WrongResult>>& wrong() const { return wrong_; }
  [[nodiscard]] const std::optional<Work>& wanted() const { return wanted_; }

 private:
  [[nodiscard]] Answer take(const Comparison& comparison);
  [[nodiscard]] const Observed* reference_for(const Side& side, const Observed& observed);
  void check(const Comparison& comparison);
  [[nodiscard]] const Summary& summary_of(const std::vector<const Comparison*>& comparisons,
                                          const std::string& metric) const;

  const Evidence& evidence_;
  const SearchOptions& options_;
  Lines& lines_;
  const Line& line_;
  std::vector<const Comparison*> answered_;
  std::map<Side, SideFault> failed_;  ///< Those that are stepped around.
  std::map<std::string, std::string> aliases_;
  std::map<std::string, double> scatters_;
  int least_pairs_ = 0;
  std::map<Hash, std::string> failures_;
  std::map<Hash, std::vector<WrongResult>> wrong_;
  std::vector<std::pair<Hash, const Observed*>> references_;
  std::map<std::pair<Side, Side>, int> rounds_;
  Compare outlook_;
  std::optional<Work> wanted_;
};

/// The pairs that a verdict takes at least. One fewer than in a lone comparison, as a culprit needs two verdicts.
inline constexpr int pairs_for_verdict = 4;

/// The metric's verdict; undecided where it was not measured, and removed where neither side has it.
[[nodiscard]] Change verdict_on(const Answer& answer, const std::string& metric);

}  // namespace cubisect::search
