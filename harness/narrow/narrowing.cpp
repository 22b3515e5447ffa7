#include "harness/narrow/narrowing.hpp"

#include <algorithm>
#include <cmath>

#include "harness/narrow/subsets.hpp"

namespace cubisect::narrow {
namespace {

/// Two sets, of which the larger is the slower.
struct Ascent {
  Subset low;
  Subset high;

  [[nodiscard]] HunkSet hunks() const { return high.kept & ~low.kept; }
  [[nodiscard]] double rise() const { return high.level.value - low.level.value; }
};

/// Halves the hunks of an ascent down to a suspect, looks for any that it needs in order to be slow, and undoes them.
/// That goes on for as long as what is left is slow.
class Narrowing {
 public:
  Narrowing(const Question& question, Trials& trials)
      : question_(question), subsets_(question, trials), all_(first_hunks(question.hunks)) {}

  Narrowed run() {
    try {
      Subset rest{all_, {1, 0}};
      do {
        rest = take_out_one(rest);
      } while (is_still_slow(rest));
      // Noise has misled every step, or builds differ by more than the hunks do.
      suspects_ = guilty_.none() ? all_ : HunkSet();
      result_.is_finished = rises(undo(guilty_ | suspects_).level, {1, 0}) && guilty_.any();
    } catch (const Stopped&) {
      undo_what_is_left();
      result_.was_stopped = true;
    }
    result_.is_spread = (result_.guilty & spread_).any();
    return result_;
  }

 private:
  [[nodiscard]] bool rises(const Slowness& low, const Slowness& high) const {
    constexpr double errors = 2.5;
    const double rise = high.value - low.value;
    return rise >= question_.least_rise && rise >= errors * std::sqrt(low.variance + high.variance);
  }

  /// The machine may have changed since the floor was measured, so the base gets new runs before more hunks are blamed.
  bool is_still_slow(const Subset& rest) {
    return rises(subsets_.floor(), rest.level) && rises(subsets_.grown({}, [](const Subset&) {}).level, rest.level);
  }

  /// The one with the fewest hunks that runs have shown.
  [[nodiscard]] Ascent shortest_ascent(const Subset& rest) const {
    Ascent shortest{{{}, subsets_.floor()}, rest};
    for (const Subset& low : subsets_.measured()) {
      for (const Subset& high : subsets_.measured()) {
        if (const Ascent ascent{low, high}; lies_in(low.kept, high.kept) && lies_in(high.kept, rest.kept) &&
                                            rises(low.level, high.level) &&
                                            ascent.hunks().count() < shortest.hunks().count()) {
          shortest = ascent;
        }
      }
    }
    return shortest;
  }

  /// Follows the steeper half, and leaves `suspects_` at what remains, beside the `partners`.
  Ascent halved(Ascent ascent, const HunkSet& partners) {
    while ((suspects_ = partners | (ascent.hunks() & subsets_.suspects())).count() > partners.count() + 1) {
      const auto middle = subsets_.between(ascent.low, ascent.high);
      if (!middle) {
        break;
      }
      const Ascent lower{ascent.low, *middle};
      const Ascent upper{*middle, ascent.high};
      const Ascent& steeper = lower.rise() > upper.rise() ? lower : upper;
      // The slowdown is spread over many.
      if (steeper.rise() < std::min(question_.least_rise, 0.75 * ascent.rise())) {
        spread_ |= suspects_ & ~partners;
        break;
      }
      ascent = steeper;
    }
    return ascent;
  }

  /// Tries the suspects alone, and adds any that they need in order to be slow. Says whether they are then slow.
  bool add_partners(const Ascent& found) {
    constexpr int most_partners = 3;
    const Slowness slow{subsets_.floor().value + found.rise(), found.high.level.variance};
    Subset high = found.high;
    for (int partners = 0; partners < most_partners; ++partners) {
      const Subset alone = subsets_.confirmed(subsets_.shrunk(high, suspects_, subsets_.floor(), slow));
      if (2 * alone.level.value > subsets_.floor().value + slow.value) {
        return (alone.kept & found.low.kept) != found.low.kept || found.low.kept.none();
      }
      const HunkSet known = suspects_;
      high = halved({alone, high}, known).high;
    }
    return false;
  }

  /// Only compiles have pointed to the suspects, so what helped may be the other hunks that were undone with them.
  bool is_due_to_dependents(const Subset& without, const Subset& rest) {
    const HunkSet control = without.kept | suspects_;
    const auto level = control == rest.kept ? rest.level : subsets_.place(control, without.level, rest.level);
    return level && !rises(without.level, *level);
  }

  Subset take_out_one(const Subset& rest) {
    const Ascent start = shortest_ascent(rest);
    if (subsets_.have_equal_code(start.low.kept, start.high.kept)) {
      subsets_.end_guidance();
    }
    const bool is_presumed = subsets_.is_guided();
    const Ascent placed = halved(start, {});
    // One wrong level on the way leads to an innocent hunk, and then it is at one of these ends.
    const Ascent found{subsets_.confirmed(placed.low), subsets_.confirmed(placed.high)};
    if (found.rise() < placed.rise() / 2 && placed.rise() > 0) {
      return rest;
    }
    const bool is_slow_alone = add_partners(found);
    const Subset without = undo(~rest.kept | suspects_);
    const bool recovers = rises(without.level, rest.level);
    // Either of two hunks may make the whole slowdown, and then undoing one does nothing.
    if (is_presumed ? recovers && !is_due_to_dependents(without, rest) : recovers || is_slow_alone) {
      guilty_ |= suspects_;
    } else if (is_presumed) {
      subsets_.end_guidance();
      return rest;
    }
    suspects_ = without.kept;
    return without;
  }

  Subset undo(const HunkSet& hunks) {
    const HunkSet blamed = guilty_ | suspects_;
    if (blamed != result_.guilty) {
      result_ = {.guilty = blamed, .undone = blamed};
    }
    return subsets_.grown(all_ & ~hunks, [&](const Subset& proved) {
      result_.undone = all_ & ~proved.kept;
      result_.level = proved.level;
    });
  }

  void undo_what_is_left() {
    // What is still slow after the guilty ones so far is left for the next time.
    suspects_ = guilty_.any() ? HunkSet() : suspects_;
    try {
      undo(guilty_ | suspects_);
    } catch (const Stopped&) {
      return;
    }
  }

  const Question& question_;
  Subsets subsets_;
  HunkSet all_;
  HunkSet guilty_;
  HunkSet suspects_ = all_;
  HunkSet spread_;
  Narrowed result_;
};

}  // namespace

Narrowed narrow_hunks(const Question& question, Trials& trials) { return Narrowing(question, trials).run(); }

}  // namespace cubisect::narrow
