#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/estimate.hpp"
#include "harness/model/hunk.hpp"
#include "harness/model/reason_table.hpp"
#include "harness/model/run.hpp"

namespace cubisect {

enum class ExplainVerdict {
  found,      ///< Its hunks are as few as can be told apart, and undoing them was measured to help.
  partial,    ///< Its hunks are the smallest set so far.
  flags,      ///< The two sides' flags differ, and that alone makes the slowdown.
  no_change,  ///< The commit is not slower.
  undecided,  ///< Whether it is.
};

/// In the order of ExplainVerdict.
inline constexpr std::array explain_verdict_names{"found", "partial", "flags", "no_change", "undecided"};

[[nodiscard]] inline std::string name_of(ExplainVerdict verdict) {
  return explain_verdict_names.at(static_cast<std::size_t>(verdict));
}

/// What the patch did when it was measured against the culprit.
struct Recovery {
  double share = 0;  ///< Of the slowdown; 1 for all of it.
  std::optional<Interval> interval;
  bool has_checks = false;
  std::vector<std::string> failed_checks;
};

/// Why one commit is slower than another, down to its lines.
struct Explanation {
  Series series;
  std::string base;
  std::string commit;
  std::string label;  ///< Of the commit, for people: a short hash or WORKTREE.
  std::string subject;
  ExplainVerdict verdict = ExplainVerdict::undecided;

  std::string metric;  ///< Empty, like all up to `remarks`, where none is slower.
  std::string unit;
  double before = 0;
  double after = 0;
  std::optional<double> ratio;
  std::optional<Interval> interval;
  std::vector<Reason> reasons;

  int all_hunks = 0;
  std::vector<Hunk> hunks;
  std::vector<Hunk> dependents;  ///< Innocent, but the patch undoes them too, as they need one of `hunks`.
  std::string patch;             ///< For `git apply`, on the commit.
  std::string patch_file;
  std::vector<std::string> commands;  ///< That apply it, from the current folder.
  std::optional<Recovery> recovery;   ///< None unless that very patch was measured.
  std::string tip;                    ///< The name of a later commit, if there is one.
  bool applies_at_tip = false;

  ReasonTable code;   ///< Instructions that came and went.
  ReasonTable lines;  ///< Where the kernel stalls more.
  ReasonTable host;   ///< What takes the host longer.

  std::vector<std::string> remarks;
  Effort effort;
};

}  // namespace cubisect
