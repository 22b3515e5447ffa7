#pragma once

#include <random>
#include <unordered_map>
#include <unordered_set>

#include "harness/narrow/narrowing.hpp"

namespace cubisect::narrow {

/// How the guilty hunks make the slowdown.
enum class Guilt { one, added_up, only_together, either };

struct Scenario {
  Guilt guilt = Guilt::one;
  bool guilt_is_in_the_code = false;  ///< The guilty hunks change the kernel's machine code.
  int innocents_in_the_code = 0;
  double hidden_needs = 0.25;  ///< The share of the needs that the hunks' text does not show.
  double noise = 0.03;         ///< Of one build's level.
  int max_builds = 32;
  double floor = 0;    ///< Where the base's level has drifted to since the slowdown was sized.
  int misplaced = -1;  ///< The number of the one placement that comes out at the wrong end.
};

/// A commit of 40 hunks in 8 files, of which a fifth do not build without some other. A failed build
/// names the file of the first hunk that lacks what it needs.
class FakeCommit : public Trials {
 public:
  FakeCommit(const Scenario& scenario, std::uint64_t seed);

  HunkTrial place(const HunkSet& kept, const Alternatives& levels) override;
  HunkTrial prove(const HunkSet& kept) override;
  std::vector<std::string> compile(const std::vector<HunkSet>& sets) override;

  [[nodiscard]] bool builds(const HunkSet& kept, const HunkSet& seen) const;
  /// Whether the result's level is one that was measured with just its patch.
  [[nodiscard]] bool has_proved(const Narrowed& result) const;

  Question question;
  HunkSet guilty;
  HunkSet in_the_code;
  std::vector<std::pair<std::size_t, std::size_t>> needs;
  std::unordered_set<HunkSet> built;  ///< The ends and those that failed included.
  int compiles = 0;
  int max_builds;

 private:
  [[nodiscard]] HunkTrial measure(const HunkSet& kept, int limit);

  Scenario scenario_;
  std::uint64_t seed_;
  std::size_t first_guilty_;
  double first_share_;
  int placements_ = 0;
  std::unordered_map<HunkSet, double> proved_;
};

}  // namespace cubisect::narrow
