#include "harness/search/failing.hpp"

#include "harness/search/combine.hpp"
#include "harness/search/halving.hpp"

namespace cubisect::search {
namespace {

/// For a failure that spares some runs. One that strikes every fifth run then shows in 199 of 200 tries.
constexpr int pairs_if_flaky = 24;
constexpr int most_contradictions = 4;

class FailureSearch {
 public:
  FailureSearch(Replay& replay, Lines& lines, const Line& line, SideFault fault)
      : replay_(replay),
        lines_(lines),
        line_(line),
        fault_(std::move(fault)),
        last_(line.candidates.size() - 1),
        after_(last_) {}

  FirstFailure run() {
    // A build is too dear to repeat before the search knows which one matters.
    if (!fault_.in_build && !repeats(0, last_) && !halted_) {
      return {.last_good = last_};
    }
    for (int tries = 0; tries < most_contradictions && !halted_; ++tries) {
      narrow();
      if (!halted_ && !repeats(before_, after_)) {
        if (after_ == last_ && !halted_) {
          return {.last_good = last_};
        }
        after_ = halted_ ? after_ : last_;
      } else if (!halted_ && passes_again(before_)) {
        return {name(), before_};
      } else if (!halted_) {
        after_ = fails_alike(before_) ? before_ : after_;
        before_ = 0;
      }
    }
    return {{.ranges = {range(Why::unfinished)}}, before_};
  }

 private:
  [[nodiscard]] bool fails_alike(Position position) const {
    const SideFault* fault = replay_.fault_of(line_.side(position));
    return fault != nullptr && fault->way == fault_.way;
  }

  /// Whether the head passes.
  bool run_pair(Position base, Position head, bool again) {
    replay_.expect(
        {.keep = {line_.side(0), line_.side(before_), line_.side(after_)}, .builds_left = halvings(before_, after_)});
    const Request request{.base = line_.side(base),
                          .head = line_.side(head),
                          .min_pairs = fault_.after_good_runs ? pairs_if_flaky
                                       : fault_.in_build      ? 1
                                                              : pairs_for_verdict,
                          .goal = Goal::sample,
                          .afresh = again && fault_.in_build};
    const Answer answer = again ? replay_.retry(request) : replay_.ask(request);
    halted_ = answer.kind == Answer::Status::pending || !replay_.measurable(line_, 0) ||
              (answer.result != nullptr && answer.result->runs == 0);
    if (fails_alike(head) && replay_.fault_of(line_.side(head))->after_good_runs) {
      fault_.after_good_runs = true;
    }
    return replay_.measurable(line_, head);
  }

  bool repeats(Position base, Position head) {
    if (run_pair(base, head, true) && !halted_ && !fault_.in_build && !std::exchange(fault_.after_good_runs, true)) {
      run_pair(base, head, true);
    }
    return fails_alike(head);
  }

  /// After the failure, so that a machine that has broken meanwhile blames nobody.
  bool passes_again(Position position) {
    return replay_.measurable(line_, position) && run_pair(0, position, true) && !halted_;
  }

  void narrow() {
    const auto is_open = [&](Position position) {
      return replay_.measurable(line_, position) || fails_alike(position);
    };
    while (const auto middle = halted_ ? std::nullopt : halfway(before_, after_, {}, is_open)) {
      if (!fails_alike(*middle) && run_pair(0, *middle, false)) {
        before_ = halted_ ? before_ : *middle;
      } else if (fails_alike(*middle)) {
        after_ = *middle;
      }
    }
  }

  [[nodiscard]] Range range(Why why) const {
    return {.commits = line_.suspects(before_, after_),
            .why = why,
            .merge = line_.candidates[after_].merge,
            .failure = fault_.message};
  }

  SearchResult name() {
    const Candidate& candidate = line_.candidates[after_];
    fault_.message = replay_.fault_of(line_.side(after_))->message;
    if (after_ - before_ > 1) {
      return {.ranges = {range(Why::hidden)}};
    }
    for (const Line* branch : lines_.branches(candidate)) {
      const Position tip = branch->candidates.size() - 1;
      FailureSearch inside(replay_, lines_, *branch, fault_);
      if (tip > 0 && !inside.run_pair(0, tip, false) && inside.fails_alike(tip) && !inside.halted_) {
        if (SearchResult found = inside.run().findings; !found.culprits.empty() || !found.ranges.empty()) {
          set_merge(found, candidate.merge.value_or(candidate.commit));
          return found;
        }
      }
      if (replay_.wanted()) {
        return {.ranges = {range(Why::unfinished)}};
      }
    }
    return {.culprits = {
                {.commit = candidate.commit,
                 .parent = candidate.parent,
                 .merge = candidate.merge,
                 .merge_is_guilty = !lines_.branches(candidate).empty(),
                 .cause = line_.candidates[before_].facts.plan == candidate.facts.plan ? Cause::code : Cause::unknown,
                 .failure = fault_.message}}};
  }

  Replay& replay_;
  Lines& lines_;
  const Line& line_;
  SideFault fault_;
  Position last_;
  Position before_ = 0;  ///< The newest that is known to pass.
  Position after_;       ///< The oldest after that to fail alike.
  bool halted_ = false;
};

}  // namespace

FirstFailure find_first_failure(Replay& replay, Lines& lines, const Line& line) {
  const Position last = line.candidates.size() - 1;
  const SideFault* fault = replay.fault_of(line.side(last));
  if (fault == nullptr || fault->way.empty() || !replay.measurable(line, 0)) {
    return {.last_good = last};
  }
  return FailureSearch(replay, lines, line, *fault).run();
}

}  // namespace cubisect::search
