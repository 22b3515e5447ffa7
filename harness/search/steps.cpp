#include "harness/search/steps.hpp"

#include <algorithm>
#include <set>

#include "harness/search/halving.hpp"
#include "harness/stats/judge.hpp"

namespace cubisect::search {
namespace {

/// Fits a staircase to the levels, and takes its steepest step: if that is in doubt it runs the commits beside it
/// again, or else it builds the commit halfway up, or if there is none it compares the two directly. Then it fits anew,
/// so that a wrong turn is undone as soon as the runs speak against it.
class StepSearch {
 public:
  StepSearch(Replay& replay, Lines& lines, const Stretch& stretch, const FollowedMetric& target)
      : replay_(replay), lines_(lines), stretch_(stretch), line_(stretch.line), target_(target) {}

  Steps run() {
    visit_steps_of_other_metrics();
    climb();
    confirm_slopes();
    // The ends differed, so an empty answer needs new runs that say they do not.
    if (const auto* again = nothing_explains_the_ends() ? rise_anew(stretch_.low, stretch_.high) : nullptr) {
      climb();
      confirm_slopes();
      if (nothing_explains_the_ends()) {
        found_.slopes.push_back({stretch_.low, stretch_.high, again});
      }
    }
    if (halted_) {
      note_what_remains();
    }
    return found_;
  }

 private:
  [[nodiscard]] Levels levels() const { return {replay_, stretch_, target_, links_}; }

  [[nodiscard]] bool usable(Position position) const {
    return replay_.measurable(line_, position) && !lacking_metric_.contains(position);
  }

  [[nodiscard]] std::optional<Position> middle_of(Position low, Position high) const {
    return halfway(low, high, lines_.hints(line_, target_.metric), [this](Position at) { return usable(at); });
  }

  void climb() {
    // On a steep slope every gap is a step, and following them all would build every commit.
    const int patience = 3 * halvings(stretch_.low, stretch_.high) + 4;
    while (!halted_ && builds_since_step_ <= patience) {
      const Levels now = levels();
      const auto steps = now.steps();
      if (steps.empty()) {
        return;
      }
      const CandidateStep& step = steps.front();
      const auto middle = middle_of(step.low, step.high);
      replay_.expect(outlook(steps, middle));
      if (const auto doubt = now.doubt_about(step)) {
        auto request = against_first(doubt->position, Goal::sample);
        request.min_pairs = doubt->pairs;
        measure(doubt->position, request);
      } else if (middle) {
        place(*middle, step, now.build_variance());
      } else {
        examine(step.low, step.high,
                Estimate{replay_.direction() * (step.above.value - step.below.value),
                         step.above.variance + step.below.variance});
      }
    }
  }

  [[nodiscard]] Compare outlook(const std::vector<CandidateStep>& steps, std::optional<Position> middle) const {
    Compare work{.keep = {line_.side(stretch_.low)}, .builds_left = middle ? -1 : 0};
    const auto keep = [&](Position position) {
      if (std::ranges::find(work.keep, line_.side(position)) == work.keep.end()) {
        work.keep.push_back(line_.side(position));
      }
    };
    for (const CandidateStep& step : steps) {
      keep(step.low);
      keep(step.high);
      work.builds_left += halvings(step.low, step.high);
    }
    keep(stretch_.high);
    if (middle) {
      for (const auto next : {middle_of(steps.front().low, *middle), middle_of(*middle, steps.front().high)}) {
        if (next) {
          work.likely_builds.push_back(line_.side(*next));
        }
      }
    }
    return work;
  }

  [[nodiscard]] Request against_first(Position position, Goal goal) const {
    return replay_.request(line_.side(stretch_.low), line_.side(position), target_, goal);
  }

  void place(Position position, const CandidateStep& step, double build_variance) {
    const auto expected = [&](const Estimate& level) {
      return Estimate{replay_.direction() * level.value, level.variance + build_variance};
    };
    auto request = against_first(position, Goal::place);
    request.alternatives = {expected(step.below), expected(step.above)};
    measure(position, request);
    builds_since_step_ += usable(position) ? 1 : 0;
  }

  void measure(Position position, const Request& request) {
    halted_ = !usable(stretch_.low) || !usable(position);
    const Answer answer = halted_ ? Answer{} : replay_.ask(request);
    if (answer.kind == Answer::Status::workload_differs) {
      found_.other_workload = position;
    }
    if (answer.result != nullptr && answer.result->runs > 0) {
      const auto* result = answer.result->find(target_.metric);
      if (result == nullptr || result->changes.empty()) {
        lacking_metric_.insert(position);
      }
    } else if (answer.kind != Answer::Status::failed) {
      halted_ = true;
    }
  }

  /// Compares two candidates directly. Null if that settled nothing; unless the search has halted, one of them failed.
  const MetricResult* link(Position low, Position high, const std::optional<Estimate>& suspected = {}) {
    halted_ = !usable(low) || !usable(high);
    const Answer answer = halted_ ? Answer{} : replay_.confirm(line_.side(low), line_.side(high), target_, suspected);
    const auto* result = answer.result != nullptr ? answer.result->find(target_.metric) : nullptr;
    if (result == nullptr || result->changes.empty() ||
        (result->verdict == Change::undecided &&
         !(suspected && stats::rules_out(stats::given(result->summary, answer.result->request.noise), *suspected)))) {
      halted_ = answer.kind != Answer::Status::failed;
      return nullptr;
    }
    const int acquittals = result->verdict == Change::undecided ? links_[high].acquittals + 1 : 0;
    links_[high] = {.low = low, .comparison = answer.result, .acquittals = acquittals};
    return result;
  }

  void examine(Position low, Position high, const std::optional<Estimate>& suspected = {}) {
    const auto* result = link(low, high, suspected);
    if (result == nullptr || result->verdict != replay_.sought()) {
      return;
    }
    builds_since_step_ = 0;
    ConfirmedStep step{low, high, links_[high].comparison};
    for (const Revert& revert : lines_.reverts_of(line_, high)) {
      const auto* back = revert.position <= stretch_.high && !halted_ ? link_around(revert.position) : nullptr;
      if (back != nullptr && back->verdict != Change::same && back->verdict != replay_.sought()) {
        step.undoings.push_back({revert, -rise_of(replay_, *back)});
      }
    }
    // A step whose revert is still to be checked is not yet an answer.
    if (halted_) {
      links_.erase(high);
    } else {
      found_.steps.push_back(std::move(step));
    }
  }

  const MetricResult* link_around(Position position) {
    const MetricResult* result = nullptr;
    while (result == nullptr && !halted_) {
      Position low = position - 1;
      Position high = position;
      while (low > stretch_.low && !usable(low)) {
        --low;
      }
      while (high < stretch_.high && !usable(high)) {
        ++high;
      }
      result = link(low, high);
    }
    return result;
  }

  /// A commit that slows one metric often slows others, and its confirmation has measured them all.
  void visit_steps_of_other_metrics() {
    std::set<std::pair<Position, Position>> gaps;
    for (const auto* comparison : replay_.answered()) {
      const auto& request = comparison->request;
      const auto low = line_.positions.find(request.base.commit);
      const auto high = line_.positions.find(request.head.commit);
      const auto* result = comparison->find(target_.metric);
      if (request.goal == Goal::confirm && comparison->outcome == replay_.sought() && request.base.is_plain() &&
          request.head.is_plain() && low != line_.positions.end() && high != line_.positions.end() &&
          low->second >= stretch_.low && high->second <= stretch_.high && result != nullptr &&
          !result->changes.empty() && usable(low->second) && usable(high->second) &&
          !middle_of(low->second, high->second)) {
        gaps.emplace(low->second, high->second);
      }
    }
    for (const auto& [low, high] : gaps) {
      examine(low, high);
      // This metric may be too noisy for a verdict here, and still have a clear step elsewhere.
      halted_ = replay_.wanted().has_value();
      if (const auto made = links_.find(high); made != links_.end()) {
        made->second.explained = true;
      }
    }
  }

  [[nodiscard]] bool nothing_explains_the_ends() const {
    return !halted_ && found_.steps.empty() && found_.slopes.empty() &&
           std::ranges::none_of(links_, [](const auto& entry) { return entry.second.explained; });
  }

  /// The change from one candidate to another on new runs, if it is the sought one.
  const MetricResult* rise_anew(Position low, Position high) {
    replay_.expect({.keep = {line_.side(low), line_.side(high), line_.side(stretch_.low)}});
    const Answer answer = replay_.ask(replay_.request(line_.side(low), line_.side(high), target_, Goal::detect));
    const Change verdict = verdict_on(answer, target_.metric);
    halted_ = verdict == Change::undecided;
    return verdict == replay_.sought() ? answer.result->find(target_.metric) : nullptr;
  }

  /// A few stray levels can look like a slope, so it is confirmed as a step is.
  void confirm_slopes() {
    for (const Climb& climb : levels().slopes()) {
      if (const auto* change = halted_ ? nullptr : rise_anew(climb.low, climb.high)) {
        found_.slopes.push_back({climb.low, climb.high, change});
      }
    }
  }

  void note_what_remains() {
    const Levels now = levels();
    for (const CandidateStep& step : now.steps()) {
      found_.unfinished.push_back(now.bracket(step));
    }
    if (found_.unfinished.empty()) {
      found_.unfinished.push_back({stretch_.low, stretch_.high});
    }
  }

  Replay& replay_;
  Lines& lines_;
  const Stretch& stretch_;
  const Line& line_;
  const FollowedMetric& target_;
  Links links_;
  std::set<Position> lacking_metric_;
  Steps found_;
  int builds_since_step_ = 0;
  bool halted_ = false;  ///< An answer is pending or undecided, or a commit that the search stands on has failed.
};

}  // namespace

Steps find_steps(Replay& replay, Lines& lines, const Stretch& stretch, const FollowedMetric& target) {
  return StepSearch(replay, lines, stretch, target).run();
}

double rise_of(const Replay& replay, const MetricResult& result) { return replay.direction() * result.summary.centre; }

}  // namespace cubisect::search
