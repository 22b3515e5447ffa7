#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/git/split_diff.hpp"
#include "harness/investigate/closeups.hpp"
#include "harness/narrow/narrowing.hpp"

namespace cubisect::investigate {

/// Builds the culprit with some of its hunks undone, and measures that against the culprit itself.
class HunkTrials : public narrow::Trials {
 public:
  /// By their places in the diff, the hunks that each of a narrowing's stands for. All others stay as they are.
  using Parts = std::vector<std::vector<std::size_t>>;

  HunkTrials(Experiment& experiment, const Slowdown& slowdown, const git::SplitDiff& diff, const db::Search& search,
             int max_builds);

  /// Makes these the hunks of all later trials.
  void choose(Parts parts) { parts_ = std::move(parts); }
  [[nodiscard]] Side side_of(const narrow::HunkSet& kept) const;
  /// Of the sides that were proved, by commit.
  [[nodiscard]] const std::map<std::string, Recovery>& recoveries() const { return recoveries_; }
  /// The files that the kernel is compiled from; none if compiles cannot help.
  [[nodiscard]] std::vector<std::string> kernel_inputs();
  /// The threshold, as a share of the slowdown.
  [[nodiscard]] double least_rise() const;

  narrow::HunkTrial place(const narrow::HunkSet& kept, const Alternatives& levels) override;
  narrow::HunkTrial prove(const narrow::HunkSet& kept) override;
  std::vector<std::string> compile(const std::vector<narrow::HunkSet>& sets) override;

 private:
  [[nodiscard]] Request request_for(const Side& side, Goal goal) const;
  /// None if more than this many builds, or the time, would be spent.
  [[nodiscard]] std::optional<Comparison> run(const Request& request, int max_builds);
  [[nodiscard]] narrow::HunkSet named_in(const std::string& log) const;
  [[nodiscard]] narrow::HunkTrial trial_of(const Comparison& comparison) const;
  [[nodiscard]] Recovery recovery_in(const Comparison& comparison, const narrow::Slowness& level) const;

  Experiment& experiment_;
  const Slowdown& slowdown_;
  const git::SplitDiff& diff_;
  const db::Search& search_;
  int builds_before_;
  int max_builds_;
  double size_;  ///< Of the slowdown, in the metric's unit.
  Parts parts_;
  std::map<std::string, Recovery> recoveries_;
};

}  // namespace cubisect::investigate
