#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "harness/narrow/narrowing.hpp"

namespace cubisect::narrow {

struct Subset {
  HunkSet kept;
  Slowness level;
};

/// Thrown when the trials have stopped.
struct Stopped {};

/// Finds sets of hunks that build, and their levels, as cheaply as it can. While it is *guided*, it compiles a set
/// before it builds it, and takes sets with equal machine code to be equally slow.
class Subsets {
 public:
  Subsets(const Question& question, Trials& trials);

  [[nodiscard]] bool is_guided() const { return is_guided_; }
  void end_guidance() { is_guided_ = false; }
  /// The hunks that may matter.
  [[nodiscard]] HunkSet suspects() const { return is_guided_ ? question_.compiled : all_; }
  [[nodiscard]] bool have_equal_code(const HunkSet& one, const HunkSet& other) const;
  /// Those that were really run, the ends included.
  [[nodiscard]] const std::vector<Subset>& measured() const { return measured_; }
  /// With none of the hunks, which later runs can only raise: lucky ones would make innocent hunks look slow.
  [[nodiscard]] Slowness floor() const;

  /// By running it, whatever its code. None if it is unusable.
  [[nodiscard]] std::optional<Slowness> place(const HunkSet& kept, const Slowness& low, const Slowness& high);
  /// About halfway between the two. None if the hunks between them cannot be parted.
  [[nodiscard]] std::optional<Subset> between(const Subset& low, const Subset& high);
  /// As near to just the `wanted` hunks as builds, or the first on the way that is nearer to `fast` than to `slow`.
  [[nodiscard]] Subset shrunk(Subset from, const HunkSet& wanted, const Slowness& fast, const Slowness& slow);
  /// Proved, if it has only been placed so far.
  [[nodiscard]] Subset confirmed(const Subset& subset);
  /// As much of the `wanted` hunks as builds, proved. It tells `on_the_way` of each that it has proved.
  Subset grown(const HunkSet& wanted, const std::function<void(const Subset&)>& on_the_way);

 private:
  using Worth = double (*)(double share);

  /// Those that are worth a try, the best first.
  [[nodiscard]] std::vector<Proposal> ranked(std::vector<Proposal> proposals, Worth worth, double least_chance) const;
  [[nodiscard]] std::string code_of(const HunkSet& kept) const;
  [[nodiscard]] bool is_compiled(const HunkSet& kept) const { return codes_.contains(kept & question_.compiled); }
  void compile(const std::vector<HunkSet>& sets);
  /// The best proposal that compiles, or without guidance just the best.
  [[nodiscard]] std::optional<HunkSet> choose(const std::function<std::vector<Proposal>()>& propose, Worth worth,
                                              double least_chance);
  [[nodiscard]] std::optional<HunkSet> step_towards(const HunkSet& from, const HunkSet& wanted, double least_chance);
  [[nodiscard]] HunkSet compiled_towards(HunkSet from, const HunkSet& wanted);
  [[nodiscard]] std::optional<Slowness> level_of(const HunkSet& kept, const Slowness& low, const Slowness& high);
  [[nodiscard]] std::optional<Slowness> take(const HunkSet& kept, const HunkTrial& trial);

  const Question& question_;
  Trials& trials_;
  HunkSet all_;
  Needs needs_;
  bool is_guided_;
  std::vector<Subset> measured_;
  std::unordered_map<HunkSet, Slowness> proved_;
  std::unordered_set<HunkSet> unusable_;
  std::unordered_map<HunkSet, std::string> codes_;  ///< By the compiled hunks alone.
};

}  // namespace cubisect::narrow
