#include "harness/search/exact_steps.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <string>

#include "harness/search/guide.hpp"
#include "harness/search/halving.hpp"
#include "harness/search/rise.hpp"
#include "harness/stats/exact.hpp"

namespace cubisect::search {
namespace {

class ExactSearch {
 public:
  ExactSearch(Replay& replay, Lines& lines, const Stretch& stretch, const MetricResult& ends, const std::string& kernel)
      : replay_(replay),
        guide_(replay, lines, stretch.line, ends.metric, kernel),
        stretch_(stretch),
        line_(stretch.line),
        ends_(ends),
        target_{ends.metric, ends.threshold},
        deciding_(stats::deciding_metric(ends.metric, replay.options().criteria)) {}

  Steps run() {
    if (const MetricResult* whole = level_of(stretch_.high); whole == nullptr) {
      found_.unfinished.push_back({stretch_.low, stretch_.high});
    } else if (whole->base != whole->head) {
      halve({stretch_.low, *whole->base}, {stretch_.high, *whole->head});
    }
    // What lies between the steps is known to be too little to count.
    found_.explained = found_.unfinished.empty() ? rise_of(replay_, ends_).value : 0;
    return found_;
  }

 private:
  struct ExactLevel {
    Position position = 0;
    double level = 0;
  };

  [[nodiscard]] const Comparison* answered(Position low, Position high, Goal goal) const {
    const auto known = std::ranges::find_if(replay_.answered(), [&](const Comparison* earlier) {
      const Request& request = earlier->request;
      return request.base.commit == line_.candidates[low].commit && request.base == line_.side(low) &&
             request.head == line_.side(high) && (goal != Goal::confirm || request.goal == goal);
    });
    return known != replay_.answered().end() ? *known : nullptr;
  }

  /// Null if it is pending, or a side has failed.
  const Comparison* compare(Position low, Position high, Goal goal) {
    const Comparison* known = answered(low, high, goal);
    return known != nullptr ? known
                            : replay_.ask(replay_.request(line_.side(low), line_.side(high), target_, goal)).result;
  }

  /// The deciding metric against the first candidate's. Null where that is not known.
  const MetricResult* level_of(Position position) {
    const Comparison* pair = compare(stretch_.low, position, Goal::sample);
    const MetricResult* result = pair != nullptr ? pair->find(deciding_) : nullptr;
    if (pair != nullptr && pair->runs > 0 && (result == nullptr || !result->base || !result->head)) {
      lacking_.insert(position);
      return nullptr;
    }
    return result;
  }

  [[nodiscard]] bool usable(Position position) const {
    return replay_.measurable(line_, position) && !lacking_.contains(position);
  }

  [[nodiscard]] bool differ(const ExactLevel& low, const ExactLevel& high) const {
    return low.level != high.level && std::abs(high.level - low.level) >= ends_.threshold * low.level;
  }

  /// One that was read for another metric costs nothing, so it goes first.
  std::optional<Position> middle_of(Position low, Position high) {
    const auto is_usable = [this](Position position) { return usable(position); };
    const auto is_read = [this](Position position) {
      return usable(position) && answered(stretch_.low, position, Goal::sample) != nullptr;
    };
    if (const auto read = halfway(low, high, {}, is_read)) {
      return read;
    }
    guide_.look_between(low, high);
    return halfway(low, high, guide_.weights(low, high), is_usable);
  }

  void halve(const ExactLevel& low, const ExactLevel& high) {
    const auto is_usable = [this](Position position) { return usable(position); };
    while (const auto middle = middle_of(low.position, high.position)) {
      replay_.expect({.keep = {line_.side(stretch_.low), line_.side(low.position), line_.side(high.position)},
                      .builds_left = guide_.builds_between(low.position, high.position) - 1});
      if (const MetricResult* result = level_of(*middle)) {
        const ExactLevel between{*middle, *result->head};
        if (!differ(low, between) && !differ(between, high)) {
          break;
        }
        for (const auto& [from, to] : {std::pair(low, between), std::pair(between, high)}) {
          if (differ(from, to)) {
            halve(from, to);
          }
        }
        return;
      }
      if (usable(*middle)) {
        found_.unfinished.push_back({low.position, high.position});
        return;
      }
    }
    note(low.position, high.position, halfway(low.position, high.position, {}, is_usable).has_value());
  }

  void note(Position low, Position high, bool is_slope) {
    replay_.expect({.keep = {line_.side(stretch_.low), line_.side(low), line_.side(high)}});
    const Comparison* pair = compare(low, high, is_slope ? Goal::sample : Goal::confirm);
    const MetricResult* change = pair != nullptr ? pair->find(ends_.metric) : nullptr;
    if (change == nullptr || change->changes.empty()) {
      found_.unfinished.push_back({low, high});
    } else if (!is_slope && change->moved()) {
      found_.steps.push_back({low, high, pair, rise_of(replay_, *change).value});
    } else if (change->verdict == replay_.sought()) {
      found_.slopes.push_back({low, high, change});
    }
  }

  Replay& replay_;
  Guide guide_;
  const Stretch& stretch_;
  const Line& line_;
  const MetricResult& ends_;
  FollowedMetric target_;
  std::string deciding_;
  std::set<Position> lacking_;
  Steps found_;
};

}  // namespace

Steps find_exact_steps(Replay& replay, Lines& lines, const Stretch& stretch, const MetricResult& ends,
                       const std::string& kernel) {
  return ExactSearch(replay, lines, stretch, ends, kernel).run();
}

}  // namespace cubisect::search
