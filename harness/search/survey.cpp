#include "harness/search/survey.hpp"

#include <algorithm>

#include "harness/search/findings.hpp"
#include "harness/search/follow.hpp"
#include "harness/search/halving.hpp"

namespace cubisect::search {
namespace {

/// A `workload` text that differs more often than this is likely to differ in every run.
constexpr int most_undeclared_workloads = 8;

class Surveyor {
 public:
  Surveyor(Lab& lab, Lines& lines, const Line& line, const Focus& focus, bool is_branch)
      : lab_(lab), lines_(lines), line_(line), focus_(focus), is_branch_(is_branch) {}

  Survey run() {
    Position low = 0;
    for (Position high = 0; high <= last(); ++high) {
      if (high == last() || line_.candidates[high + 1].facts.workload != line_.candidates[high].facts.workload) {
        search_part(low, high);
        low = high + 1;
      }
    }
    if (!is_branch_) {
      findings_.failed_end = failed_end();
    }
    if (!first_seen_) {
      return {std::move(findings_), line_.suspects(0, last())};
    }
    auto unseen = line_.suspects(0, *first_seen_);
    std::ranges::move(line_.suspects(*last_seen_, last()), std::back_inserter(unseen));
    return {std::move(findings_), std::move(unseen)};
  }

 private:
  [[nodiscard]] Position last() const { return line_.candidates.size() - 1; }
  [[nodiscard]] bool measurable(Position position) const { return lab_.measurable(line_, position); }

  /// The user's own ends are not stepped around: a broken recipe would have every commit built in turn.
  [[nodiscard]] std::optional<Commit> failed_end() const {
    if (!is_branch_ && !measurable(0)) {
      return line_.candidates.front().commit;
    }
    if (!is_branch_ && !measurable(last())) {
      return line_.commits.back();
    }
    return std::nullopt;
  }

  Answer compare(Position low, Position high) {
    lab_.expect({.keep = {line_.side(low), line_.side(high)}, .builds_left = halvings(low, high)});
    return lab_.ask({.base = line_.side(low),
                     .head = line_.side(high),
                     .watch = focus_.watch,
                     .threshold = focus_.threshold,
                     .min_pairs = pairs_for_verdict});
  }

  /// Searches candidates that are thought to share a workload, from the first to the last that can be measured.
  void search_part(Position low, Position high) {
    Answer ends{Answer::Kind::failed};
    while (ends.kind == Answer::Kind::failed) {
      while (low <= high && !measurable(low)) {
        ++low;
      }
      while (low < high && !measurable(high)) {
        --high;
      }
      if (failed_end() || low > high) {
        return;
      }
      ends = low == high ? Answer{Answer::Kind::measured} : compare(low, high);
    }
    if (ends.kind == Answer::Kind::workload_differs) {
      split_part(low, high, high);
      return;
    }
    Followed followed;
    if (ends.result != nullptr && ends.result->runs > 0) {
      followed = follow_metrics(lab_, lines_, {line_, low, high}, *ends.result);
      if (followed.other_workload) {
        split_part(low, *followed.other_workload, high);
        return;
      }
      if (!is_branch_) {
        absorb(followed.findings, other_changes(lab_, {line_, low, high}, *ends.result));
      }
    } else if (low < high) {
      followed.findings.ranges = {unfinished(low, high)};
    }
    add_part(low, high, std::move(followed.findings));
  }

  /// Splits a part where the workload first differs from that of `low`, as it does at `differing`.
  void split_part(Position low, Position differing, Position high) {
    if (++undeclared_workloads_ <= most_undeclared_workloads) {
      const Boundary boundary = find_boundary(lab_, {line_, low, differing}, [](const Answer& answer) {
        return answer.kind == Answer::Kind::workload_differs;
      });
      if (boundary.finished) {
        search_part(low, boundary.before);
        search_part(boundary.after, high);
        return;
      }
    }
    add_part(low, high, {.ranges = {unfinished(low, high)}});
  }

  [[nodiscard]] Range unfinished(Position low, Position high) const {
    const bool one_metric = focus_.watch.size() == 1 && focus_.watch.front().find('*') == std::string::npos;
    return {one_metric ? focus_.watch.front() : "", line_.suspects(low, high), Why::unfinished};
  }

  void add_part(Position low, Position high, Verdict findings) {
    if (last_seen_) {
      cross_boundary(*last_seen_, low);
    }
    absorb(findings_, std::move(findings));
    first_seen_ = first_seen_.value_or(low);
    last_seen_ = high;
  }

  void cross_boundary(Position before, Position after) {
    const Candidate& candidate = line_.candidates[after];
    WorkloadStep step{.commit = candidate.commit,
                      .parent = after - before == 1 ? candidate.parent : line_.candidates[before].commit,
                      .unmeasured = line_.suspects(before, after - 1),
                      .declared = line_.candidates[before].facts.workload != candidate.facts.workload};
    if (const Answer across = step.declared ? compare(before, after) : Answer{}; across.result != nullptr) {
      for (const auto& result : across.result->metrics) {
        if (result.watched && (result.verdict == stats::Change::slower || result.verdict == stats::Change::faster)) {
          step.moved.push_back(result);
        } else if (across.result->names(result.metric) && !is_branch_ && (!result.base || !result.head)) {
          absorb(findings_, {.vanished = {{result.metric, line_.suspects(before, after), !result.base}}});
        }
      }
    }
    // A merge that brings a new workload may bring a slowdown too.
    Verdict inside = survey_branches(lab_, lines_, candidate, focus_).findings;
    if (inside.workload_steps.empty()) {
      inside.workload_steps.push_back(std::move(step));
    }
    absorb(findings_, std::move(inside));
  }

  Lab& lab_;
  Lines& lines_;
  const Line& line_;
  const Focus& focus_;
  bool is_branch_;
  Verdict findings_;
  std::optional<Position> first_seen_;
  std::optional<Position> last_seen_;
  int undeclared_workloads_ = 0;
};

}  // namespace

Verdict survey_range(Lab& lab, Lines& lines, const Line& line) {
  const Focus focus{lab.options().watch, lab.options().threshold};
  return Surveyor(lab, lines, line, focus, false).run().findings;
}

Survey survey_branches(Lab& lab, Lines& lines, const Candidate& candidate, const Focus& focus) {
  Survey whole;
  for (const Line* branch : lines.branches(candidate)) {
    Survey part = Surveyor(lab, lines, *branch, focus, true).run();
    if (lines.merges_into_line(candidate)) {
      set_merge(part.findings, candidate.commit);
    }
    absorb(whole.findings, std::move(part.findings));
    std::ranges::move(part.unseen, std::back_inserter(whole.unseen));
  }
  return whole;
}

}  // namespace cubisect::search
