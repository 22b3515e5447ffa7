#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/request.hpp"
#include "harness/narrow/needs.hpp"

namespace cubisect::narrow {

/// How slow a set of hunks is, as a share of the slowdown: 0 for the base, and 1 for the culprit.
using Slowness = Estimate;

/// What came of building and running a set of hunks.
struct HunkTrial {
  enum class TrialEnd {
    measured,
    unusable,  ///< It fails to build or to run, or does other work.
    stopped,   ///< The builds or the time are spent.
  };

  TrialEnd status = TrialEnd::stopped;
  Slowness level;
  HunkSet named;  ///< Where it fails, those in the files that the errors name.
};

/// Builds, runs and compiles sets of hunks. A narrowing is a function of its answers, so one that is given the same
/// answers again goes on where it stopped.
class Trials {
 public:
  virtual ~Trials() = default;

  /// With just enough runs to tell which of two levels it has, or that it has neither.
  [[nodiscard]] virtual HunkTrial place(const HunkSet& kept, const Alternatives& levels) = 0;
  /// With the runs that a verdict takes. Some builds are held back for this.
  [[nodiscard]] virtual HunkTrial prove(const HunkSet& kept) = 0;
  /// The kernel's machine code for each: empty where its file does not compile. None at all if that cannot be done.
  [[nodiscard]] virtual std::vector<std::string> compile(const std::vector<HunkSet>& sets) = 0;
};

struct Question {
  std::size_t hunks = 0;
  std::vector<Need> needs;
  HunkSet compiled;  ///< Those in files that the kernel's file is compiled from. None: use no compiles.
  std::size_t compiles_at_once = 1;
  Slowness floor;           ///< With none of the hunks.
  double least_rise = 0.1;  ///< That counts, between two levels.
};

struct Narrowed {
  HunkSet guilty;
  bool is_finished = false;       ///< Otherwise `guilty` is the smallest set so far.
  bool was_stopped = false;       ///< By the trials, so that more of them would help.
  bool is_spread = false;         ///< Over some of them, in parts too small to tell the innocent ones by.
  HunkSet undone;                 ///< By the patch: the guilty ones, and those that need them.
  std::optional<Slowness> level;  ///< With just those undone, if that was proved.
};

/// Delta debugging: finds the fewest hunks that make the slowdown, and measures what undoing them does.
[[nodiscard]] Narrowed narrow_hunks(const Question& question, Trials& trials);

}  // namespace cubisect::narrow
