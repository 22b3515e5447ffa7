#include "harness/search/steps.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/search/accounts.hpp"
#include "harness/search/guide.hpp"
#include "harness/search/halving.hpp"
#include "harness/search/rise.hpp"
#include "harness/search/witnesses.hpp"
#include "harness/stats/judge.hpp"

namespace cubisect::search {
namespace {

constexpr int most_witnesses = 12;
constexpr int most_sharpenings = 2;

/// What the ends' own change is a part of, where it is no logarithm.
double scale_of(const MetricResult& ends) {
  return *ends.base > 0 && *ends.head > 0 ? 0 : std::abs(*ends.base != 0 ? *ends.base : *ends.head);
}

/// Fits a staircase to the levels, and takes its steepest step: if that is in doubt it runs the commits beside it
/// again, or else it builds the commit halfway up, or if there is none it compares the two directly. Then it fits anew,
/// so that a wrong turn is undone as soon as the runs speak against it.
class StepSearch {
 public:
  StepSearch(Replay& replay, Lines& lines, const Stretch& stretch, const MetricResult& ends, const std::string& kernel)
      : replay_(replay),
        lines_(lines),
        stretch_(stretch),
        line_(stretch.line),
        ends_(ends),
        target_{ends.metric, ends.threshold, scale_of(ends)},
        stock_(replay, target_, ends),
        guide_(replay, lines, line_, ends.metric, kernel) {}

  Steps run() {
    if (ends_.slow.decide || replay_.required_pairs() > 0) {
      return by_verdicts();
    }
    visit_steps_of_other_metrics();
    search();
    // What stays unexplained may be the fault of the ends, so it takes new runs of them.
    if (!halted_ && (nothing_explains_the_ends() || found_.unexplained)) {
      const MetricResult* again = rise_anew(stretch_.low, stretch_.high);
      if (again != nullptr || !nothing_explains_the_ends()) {
        search();
      }
      if (nothing_explains_the_ends()) {
        found_.unexplained.reset();
        if (again != nullptr) {
          found_.slopes.push_back({stretch_.low, stretch_.high, again});
          found_.explained = stock_.rise(*again).value;
        }
      }
    }
    if (halted_) {
      note_what_remains();
    }
    return found_;
  }

 private:
  void search() {
    climb();
    stock_.take(levels(), links_, found_);
    confirm_slopes();
    stock_.settle(levels(), found_);
  }

  /// The level of a commit passes over slow runs, so only whole verdicts can show where their share changes.
  Steps by_verdicts() {
    const auto differs = [&](const Answer& answer) { return verdict_on(answer, target_.metric) == replay_.sought(); };
    const Crossing crossing = find_boundary(replay_, stretch_, differs, against_first(stretch_.high, Goal::detect));
    const MetricResult* step = crossing.finished ? link(crossing.before, crossing.after) : nullptr;
    if (step == nullptr) {
      found_.unfinished.push_back({crossing.before, crossing.after});
    } else if (step->verdict == replay_.sought()) {
      found_.explained = stock_.rise(*step).value;
      found_.steps.push_back({crossing.before, crossing.after, links_[crossing.after].comparison, found_.explained});
    } else {
      found_.unexplained = stock_.rise(ends_);
    }
    return found_;
  }

  [[nodiscard]] Levels levels() const { return {replay_, stretch_, target_, links_}; }

  [[nodiscard]] bool usable(Position position) const {
    return replay_.measurable(line_, position) && !lacking_metric_.contains(position);
  }

  [[nodiscard]] std::optional<Position> middle_of(Position low, Position high) const {
    return halfway(low, high, guide_.weights(low, high), is_usable_);
  }

  void climb() {
    // On a steep slope every gap is a step, and following them all would build every commit.
    const int patience = 3 * halvings(stretch_.low, stretch_.high) + 4;
    while (!halted_ && builds_since_step_ <= patience) {
      const Levels now = levels();
      const auto steps = open_steps(now);
      if (steps.empty()) {
        if (!test_the_account(now)) {
          return;
        }
        continue;
      }
      const CandidateStep& step = steps.front();
      const auto doubt = step.penalty > 0 ? now.doubt_about(step) : std::nullopt;
      if (!doubt) {
        guide_.look_between(step.low, step.high);
      }
      const auto middle = middle_of(step.low, step.high);
      const Estimate suspected{replay_.direction() * step.rise().value, step.rise().variance};
      replay_.expect(outlook(steps, middle));
      if (doubt) {
        sample(doubt->position, doubt->pairs);
      } else if (const auto suspect = guide_.sole_suspect(step.low, step.high);
                 suspect && !links_.contains(*suspect) && usable(*suspect - 1) && usable(*suspect)) {
        try_suspect(*suspect, suspected);
      } else if (middle) {
        place(*middle, step, now.build_variance());
      } else if (const auto witness = witness_for(now, step)) {
        ++witnesses_;
        sample(*witness, *witness == step.low || *witness == step.high ? 6 : 1);
      } else {
        examine(step.low, step.high, suspected);
      }
    }
  }

  /// With no step left to follow, measures what could still upset those that were found. False for nothing.
  bool test_the_account(const Levels& now) {
    const bool adds_up = !found_.unexplained && !found_.steps.empty();
    if (adds_up && may_hide_a_step() && sharpenings_++ < most_sharpenings) {
      const ConfirmedStep step = found_.steps.back();
      replay_.expect(
          {.keep = {line_.side(stretch_.low), line_.side(step.low), line_.side(step.high), line_.side(stretch_.high)}});
      for (const Position position : std::set{step.low, step.high, stretch_.high}) {
        if (position != stretch_.low) {
          sample(position, stats::fewest_for_ranks);
        }
      }
      return true;
    }
    // One build's luck would not fall on just the commits that the compiler named, and match the ends so well.
    if (adds_up && std::abs(found_.rest.value) < target_.threshold / 4 &&
        std::ranges::all_of(found_.steps, [&](const ConfirmedStep& step) { return guide_.points_at(step.high); })) {
      return false;
    }
    const auto witness = witness_of_scatter(now, adds_up ? stock_.counted() : std::vector<Estimate>(), is_usable_);
    if (witness) {
      replay_.expect({.keep = {line_.side(stretch_.low), line_.side(stretch_.high)}});
      sample(*witness, 1);
    }
    return witness.has_value();
  }

  /// Whether the noise leaves room in the ends for another step like the last that was found. Halving would have
  /// left levels on its way that show one, but a guided search has none.
  [[nodiscard]] bool may_hide_a_step() const {
    constexpr double errors = 3.5;
    return found_.scatter == 0 && guide_.points_at(found_.steps.back().high) && found_.rest.value > 0 &&
           found_.rest.value + errors * std::sqrt(found_.rest.variance) > std::abs(found_.steps.back().rise);
  }

  /// The rises that are still to be followed or, once those come to more than the ends, the falls.
  [[nodiscard]] std::vector<CandidateStep> open_steps(const Levels& now) {
    auto steps = now.steps();
    if (const auto likeliest = steps.empty() && now.scatter() > 0 ? now.likeliest_rise() : std::nullopt) {
      steps.push_back(*likeliest);
    }
    const auto is_closed = [&](const CandidateStep& step) {
      return now.scatter() > 0 && links_.contains(step.high) && !middle_of(step.low, step.high) &&
             !witness_for(now, step);
    };
    std::erase_if(steps, is_closed);
    if (steps.empty()) {
      stock_.take(now, links_, found_);
      stock_.settle(now, found_);
      steps = found_.unexplained && found_.unexplained->value < 0 ? now.falls() : steps;
      std::erase_if(steps, is_closed);
    }
    return steps;
  }

  [[nodiscard]] std::optional<Position> witness_for(const Levels& now, const CandidateStep& step) const {
    return witnesses_ < most_witnesses ? witness_of_step(now, step, is_usable_) : std::nullopt;
  }

  void sample(Position position, int pairs) {
    auto request = against_first(position, Goal::sample);
    request.min_pairs = pairs;
    measure(position, request);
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
      work.builds_left += guide_.builds_between(step.low, step.high);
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
    request.min_pairs = 1;
    request.alternatives = {expected(step.before), expected(step.after)};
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
    if (result == nullptr || !result->moved()) {
      return;
    }
    builds_since_step_ = 0;
    // A step that was reverted, or that only reverts, can add up by chance. So the other half is looked at too.
    for (const Position partner : lines_.revert_partners(line_, high)) {
      if (partner > stretch_.low && partner <= stretch_.high && !links_.contains(partner)) {
        link_around(partner);
      }
    }
    if (halted_) {
      links_.erase(high);
    }
  }

  /// Goes straight to the comparison that would name it. If that does not, its two builds still give their levels.
  void try_suspect(Position suspect, const Estimate& suspected) {
    examine(suspect - 1, suspect, suspected);
    const auto made = links_.find(suspect);
    if (halted_ || made == links_.end()) {
      return;
    }
    const MetricResult& change = *made->second.comparison->find(target_.metric);
    if (change.moved() && std::abs(stock_.rise(change).value - stock_.rise(ends_).value) < target_.threshold / 4) {
      return;
    }
    for (const Position position : {suspect - 1, suspect}) {
      if (position != stretch_.low && position != stretch_.high) {
        sample(position, 1);
      }
    }
  }

  void link_around(Position position) {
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
  }

  /// A commit that slows one metric often slows others, and its confirmation has measured them all.
  void visit_steps_of_other_metrics() {
    std::set<std::pair<Position, Position>> gaps;
    for (const auto* comparison : replay_.answered()) {
      const auto& request = comparison->request;
      const auto low = line_.positions.find(request.base.commit);
      const auto high = line_.positions.find(request.head.commit);
      const auto* result = comparison->find(target_.metric);
      if (request.goal == Goal::confirm &&
          (comparison->outcome == Change::slower || comparison->outcome == Change::faster) && request.base.is_plain() &&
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
    const bool is_scatter = found_.scatter > 0 && !found_.unexplained;
    return !halted_ && !is_scatter && found_.steps.empty() && found_.slopes.empty() && found_.blurred.empty() &&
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
    found_.unexplained.reset();
    for (const CandidateStep& step : now.steps()) {
      if (std::ranges::count(found_.steps, step.high, &ConfirmedStep::high) == 0) {
        found_.unfinished.push_back(now.bracket(step));
      }
    }
    if (found_.unfinished.empty()) {
      found_.unfinished.push_back({stretch_.low, stretch_.high});
    }
  }

  Replay& replay_;
  Lines& lines_;
  const Stretch& stretch_;
  const Line& line_;
  const MetricResult& ends_;
  FollowedMetric target_;
  Links links_;
  Stock stock_;
  Guide guide_;
  Usable is_usable_ = [this](Position position) { return usable(position); };
  int witnesses_ = 0;
  int sharpenings_ = 0;
  std::set<Position> lacking_metric_;
  Steps found_;
  int builds_since_step_ = 0;
  bool halted_ = false;  ///< An answer is pending or undecided, or a commit that the search stands on has failed.
};

}  // namespace

Steps find_steps(Replay& replay, Lines& lines, const Stretch& stretch, const MetricResult& ends,
                 const std::string& kernel) {
  return StepSearch(replay, lines, stretch, ends, kernel).run();
}

}  // namespace cubisect::search
