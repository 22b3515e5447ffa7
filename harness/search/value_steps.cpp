#include "harness/search/value_steps.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <set>
#include <utility>

#include "harness/model/moves.hpp"
#include "harness/search/confirm.hpp"

namespace cubisect::search {
namespace {

/// "v12.1" and "v12.4.1" have the same.
std::string without_numbers(std::string value) {
  std::erase_if(value, [](char letter) { return letter == '.' || (letter >= '0' && letter <= '9'); });
  return value;
}

bool is_lower(const std::string& one, const std::string& other) {
  return without_numbers(one) == without_numbers(other) && strverscmp(one.c_str(), other.c_str()) < 0;
}

/// Whether the parts together leave nothing of the whole to be found, in any of its metrics.
bool account_for(const std::vector<const Finding*>& parts, const Finding& whole, double threshold) {
  constexpr double share = 0.9;
  return std::ranges::any_of(parts, [&](const Finding* part) { return part->moves_like(whole.metrics); }) &&
         std::ranges::all_of(whole.metrics, [&](const MovedMetric& moved) {
           const bool rises = moved.ratio > 1;
           double rest = share * std::log(rises ? moved.low : moved.high);
           for (const Finding* part : parts) {
             const MovedMetric* own = move_in(*part, moved.metric);
             rest -= own == nullptr ? 0 : std::log(rises ? own->high : own->low);
           }
           return (rises ? rest : -rest) <= threshold;
         });
}

class StepFitter {
 public:
  StepFitter(const ValueOrder& order, const std::vector<KnownStep>& known, const std::vector<Finding>& found,
             double threshold, bool is_complete)
      : order_(order), known_(known), found_(found), threshold_(threshold), is_complete_(is_complete) {}

  FittedSteps run() && {
    for (const Finding& step : found_) {
      if (!is_known(step)) {
        fitted_.saved.push_back(step);
      }
    }
    for (const KnownStep& old : known_) {
      if (!renew(old) && is_replaced(old)) {
        fitted_.dismissed.push_back(old.finding.id);
        hand_on(old.finding);
      }
    }
    return std::move(fitted_);
  }

 private:
  [[nodiscard]] std::vector<const Finding*> known_inside(const ValueStep& outer) const {
    std::vector<const Finding*> inside;
    for (const auto& [old, may_revise] : known_) {
      if (old.state != State::fixed && old.over != outer && order_.holds(outer, *old.over)) {
        inside.push_back(&old);
      }
    }
    return inside;
  }

  [[nodiscard]] bool is_known(const Finding& step) const {
    if (const auto same = std::ranges::find(known_, step.over, [](const KnownStep& old) { return old.finding.over; });
        same != known_.end()) {
      return !same->may_revise && same->finding.state != State::fixed && same->finding.moves_like(step.metrics);
    }
    // Of two pairs that overlap and have one size, neither is narrower, so the first stays.
    return account_for(known_inside(*step.over), step, threshold_) ||
           std::ranges::any_of(known_, [&](const KnownStep& entry) {
             const Finding& old = entry.finding;
             return old.state == State::confirmed && order_.overlap(*old.over, *step.over) &&
                    !order_.holds(*old.over, *step.over) && account_for({&old}, step, threshold_) &&
                    account_for({&step}, old, threshold_);
           });
  }

  /// The same pair keeps its id.
  bool renew(const KnownStep& old) {
    const auto same = std::ranges::find(fitted_.saved, old.finding.over, &Finding::over);
    if (same == fitted_.saved.end() || !old.may_revise) {
      return false;
    }
    same->id = old.finding.id;
    return true;
  }

  [[nodiscard]] bool is_replaced(const KnownStep& entry) const {
    const Finding& old = entry.finding;
    std::vector<const Finding*> finer;
    for (const Finding& step : fitted_.saved) {
      // A value has one row at a commit.
      if (step.over->value == old.over->value && step.commit.hash == old.commit.hash) {
        return true;
      }
      if (step.over != old.over && order_.holds(*old.over, *step.over)) {
        finer.push_back(&step);
      }
    }
    for (const Finding* stored : known_inside(*old.over)) {
      if (std::ranges::count(fitted_.saved, stored->over, &Finding::over) == 0) {
        finer.push_back(stored);
      }
    }
    // A search across the whole of it has the last word on its size.
    const bool is_searched =
        entry.may_revise && order_.holds(order_.ends(), *old.over) &&
        std::ranges::any_of(found_, [&](const Finding& step) {
          return step.over != old.over && order_.holds(*old.over, *step.over) &&
                 std::ranges::all_of(old.metrics, [&](const auto& moved) { return step.moves_like({moved}); });
        });
    return (is_searched && is_complete_) || account_for(finer, old, threshold_);
  }

  /// Whoever accepts a step has not accepted a larger one.
  void hand_on(const Finding& old) {
    for (Finding& step : fitted_.saved) {
      if (old.state == State::accepted && step.state == State::confirmed && order_.holds(*old.over, *step.over) &&
          account_for({&old}, step, threshold_)) {
        step.state = State::accepted;
        step.note = old.note;
      }
    }
  }

  const ValueOrder& order_;
  const std::vector<KnownStep>& known_;
  const std::vector<Finding>& found_;
  double threshold_;
  bool is_complete_;
  FittedSteps fitted_;
};

}  // namespace

bool ValueOrder::leads(const std::string& from, const std::string& to) const {
  std::set<std::string> reached{from};
  const auto follow = [&](const std::vector<std::string>& list) {
    reached.insert(std::ranges::find_if(list, [&](const auto& value) { return reached.contains(value); }), list.end());
  };
  for (std::size_t count = 0; std::exchange(count, reached.size()) != reached.size();) {
    follow(list_);
    std::ranges::for_each(earlier_, follow);
  }
  return reached.contains(to);
}

bool ValueOrder::before(const std::string& one, const std::string& other) const {
  const auto first = std::ranges::find(list_, one);
  const auto second = std::ranges::find(list_, other);
  if (first != list_.end() && second != list_.end()) {
    return first < second;
  }
  if (const bool onward = leads(one, other); onward != leads(other, one)) {
    return onward;
  }
  const auto always = [&](const auto& follows) {
    return std::ranges::adjacent_find(list_, std::not_fn(follows)) == list_.end() && follows(one, other);
  };
  return always(is_lower) || always([](const auto& high, const auto& low) { return is_lower(low, high); });
}

bool ValueOrder::holds(const ValueStep& outer, const ValueStep& inner) const {
  return before(outer.previous, outer.value) && before(inner.previous, inner.value) &&
         (outer.previous == inner.previous || before(outer.previous, inner.previous)) &&
         (outer.value == inner.value || before(inner.value, outer.value));
}

bool ValueOrder::overlap(const ValueStep& one, const ValueStep& other) const {
  return before(one.previous, other.value) && before(other.previous, one.value);
}

FittedSteps fit_steps(const ValueOrder& order, const std::vector<KnownStep>& known, const std::vector<Finding>& found,
                      double threshold, bool is_complete) {
  return StepFitter(order, known, found, threshold, is_complete).run();
}

bool is_found_again(const ValueOrder& order, const Finding& step, const std::vector<Finding>& found) {
  return std::ranges::any_of(
      found, [&](const Finding& one) { return order.overlap(*one.over, *step.over) && one.moves_like(step.metrics); });
}

bool disproves(const Comparison& pair, const Finding& step) {
  return !pair.failure && !pair.workload_change && std::ranges::all_of(step.metrics, [&](const MovedMetric& moved) {
    const MetricResult* now = pair.find(moved.metric);
    return now != nullptr &&
           (now->moved() ? (as_moved(*now).ratio > 1) != (moved.ratio > 1)
                         : now->verdict == Change::same && now->threshold <= std::abs(moved.ratio - 1));
  });
}

}  // namespace cubisect::search
