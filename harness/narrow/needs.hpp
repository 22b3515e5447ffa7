#pragma once

#include <random>
#include <vector>

#include "harness/narrow/hunk_set.hpp"
#include "harness/narrow/likely_needs.hpp"

namespace cubisect::narrow {

/// A set of hunks to try, on the way from one that builds to another.
struct Proposal {
  HunkSet kept;
  double chance = 0;  ///< That it builds.
  double share = 0;   ///< Of the way.
};

/// What is believed of which hunks need which. A set that builds rules needs out, and one that fails shows that at
/// least one of those that it cuts is real. Chances come from drawing whole graphs of needs that fit both.
class Needs {
 public:
  Needs(std::size_t hunks, std::vector<Need> likely) : hunks_(hunks), possible_(std::move(likely)) {}

  /// It passed a test that saw only the `seen` hunks. One that is no whole build leaves some doubt.
  void passed(const HunkSet& kept, const HunkSet& seen, bool is_whole);
  /// Errors point to the files of the `named` hunks, which most often hold one end of the need that was cut.
  void failed(const HunkSet& kept, const HunkSet& seen, const HunkSet& named = {});

  /// Sets that differ from `from` in some of the `way`, and in those of `free` that these take along.
  /// The way is all to be added, or all to be taken out.
  [[nodiscard]] std::vector<Proposal> propose(const HunkSet& from, const HunkSet& way, const HunkSet& free);

 private:
  struct FailedSet {
    HunkSet kept;
    HunkSet left_out;
    HunkSet named;

    [[nodiscard]] bool cuts(const Need& need) const { return kept[need.hunk] && left_out[need.needed]; }
    /// How likely that need is to give these errors.
    [[nodiscard]] double fit(const Need& need) const {
      return !cuts(need) ? 0 : named.none() || named[need.hunk] || named[need.needed] ? 1 : 0.03;
    }
  };
  using Graph = std::vector<Need>;

  [[nodiscard]] std::vector<Graph> draw_graphs();
  [[nodiscard]] std::vector<std::size_t> draw_order(const HunkSet& way);
  /// From 0 to 1, and the same with every standard library.
  [[nodiscard]] double draw() { return static_cast<double>(random_() >> 11U) * 0x1p-53; }

  std::size_t hunks_;
  std::vector<Need> possible_;
  std::vector<FailedSet> failures_;
  std::mt19937_64 random_;  ///< Of a fixed seed: a search that is taken up must choose as before.
};

}  // namespace cubisect::narrow
