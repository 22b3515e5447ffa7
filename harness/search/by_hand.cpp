#include "harness/search/by_hand.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/model/moves.hpp"
#include "harness/search/confirm.hpp"
#include "harness/stats/excuses.hpp"

namespace cubisect::search {
namespace {

bool same_ends(const Finding& one, const Finding& other) {
  return one.commit.hash == other.commit.hash && one.base == other.base;
}

/// The findings that are listed inside this one, and are not it.
std::vector<const PlacedFinding*> finer_than(const Timeline& timeline, const std::vector<PlacedFinding>& entries,
                                             const PlacedFinding& outer) {
  std::vector<const PlacedFinding*> finer;
  for (const PlacedFinding& entry : entries) {
    const auto listed = place(timeline, entry.finding);
    if (listed && entry.finding.state != State::dismissed && outer.stretch.overlaps(listed->stretch) &&
        !listed->stretch.holds(outer.stretch)) {
      finer.push_back(&entry);
    }
  }
  return finer;
}

/// In some metric. Whoever accepts a little creep has not accepted a leap that lies hidden in it.
bool is_larger(const Finding& finding, const PlacedFinding& other) {
  return std::ranges::any_of(finding.metrics, [&](const MovedMetric& moved) {
    const double known = ratio_in(other, moved.metric);
    return known != 1 && std::abs(std::log(moved.ratio)) > 1.5 * std::abs(std::log(known));
  });
}

/// Adds the reasons of those of its metrics that have none yet, and the excuses that it lacks.
void add_missing(Finding& finding, const std::vector<Reason>& others) {
  const std::vector<Reason> own = finding.reasons;
  std::ranges::copy_if(others, std::back_inserter(finding.reasons), [&](const Reason& other) {
    const bool is_excuse = other.kind == ReasonKind::excused;
    const bool is_of_all_metrics =
        other.kind == ReasonKind::flags || other.kind == ReasonKind::submodule || other.kind == ReasonKind::memory_peak;
    return (is_excuse || is_of_all_metrics || move_in(finding, other.metric) != nullptr) &&
           std::ranges::none_of(own, [&](const Reason& reason) {
             return is_of_all_metrics
                        ? reason.kind == other.kind
                        : reason.metric == other.metric && (reason.kind == ReasonKind::excused) == is_excuse;
           });
  });
}

/// What is stored of the same two commits stays, as far as the new finding did not look at it.
void keep_what_stands(Finding& finding, const Finding& known) {
  if (!known.is_examined() || known.state == State::dismissed || known.state == State::suspected) {
    return;
  }
  std::vector<MovedMetric> standing;
  std::ranges::copy_if(known.metrics, std::back_inserter(standing),
                       [&](const MovedMetric& moved) { return !would_find(finding.criteria, moved); });
  if (finding.state == State::dismissed && standing.empty()) {
    return;
  }
  if (finding.state == State::dismissed) {
    finding.metrics.clear();
  }
  std::vector<Reason> others = known.reasons;
  // The new size of a metric may include what was excused.
  std::erase_if(others, [&](const Reason& reason) {
    return reason.kind == ReasonKind::excused && move_in(finding, reason.metric) != nullptr;
  });
  std::ranges::copy_if(standing, std::back_inserter(finding.metrics), [&](const MovedMetric& moved) {
    return std::ranges::count(finding.metrics, moved.metric, &MovedMetric::metric) == 0;
  });
  // Only a bisect tells flags from code, or looks inside a merge.
  finding.state = finding.state == State::dismissed || (known.state == State::flags && finding.note.empty())
                      ? known.state
                      : finding.state;
  if (finding.note.empty() && (finding.reasons.empty() || !known.note.empty() || !standing.empty())) {
    finding.note = known.note;
    std::swap(finding.reasons, others);
  }
  add_missing(finding, others);
  finding.inner = finding.inner.empty() ? known.inner : finding.inner;
  finding.by_hand = known.by_hand;
  finding.criteria = standing.empty() && known.by_hand ? finding.criteria : known.criteria;
}

}  // namespace

std::optional<Finding> finding_of(const Timeline& timeline, const std::vector<PlacedFinding>& entries,
                                  const std::vector<Finding>& stored, const Finding& span, const Comparison& ends) {
  const auto placed = place(timeline, span);
  if (!placed ||
      (ends.verdict != Verdict::slower && ends.verdict != Verdict::faster && ends.verdict != Verdict::same)) {
    return std::nullopt;
  }
  const auto is_settled = [&](const Finding& one) { return same_ends(one, span) && one.is_examined(); };
  const bool is_searched_better =
      span.spans_commits() ? std::ranges::any_of(stored, is_settled) : span.commit.parents.size() > 1;
  if (is_searched_better && stats::may_hold_excused_steps(ends)) {
    return std::nullopt;
  }
  Finding finding = settle(span, ends);
  if (const auto finer = finer_than(timeline, entries, *placed); !finer.empty()) {
    // The reasons are those of the whole span, so they cannot be given to one of its commits.
    const Finding& suspect = finer.front()->finding;
    if (finer.size() > 1 || suspect.state != State::suspected || !suspect.moves_like(finding.metrics) ||
        !unexplained(finding.metrics, finer, timeline.threshold() / 2).empty()) {
      return std::nullopt;
    }
    finding.commit = suspect.commit;
    finding.base = suspect.base;
    finding.reasons.clear();
  }
  if (finding.state == State::dismissed) {
    std::vector<Finding> known = stored;
    std::ranges::transform(entries, std::back_inserter(known), &PlacedFinding::finding);
    const auto suspect = std::ranges::find_if(known, [&](const Finding& one) { return same_ends(one, span); });
    if (suspect != known.end() && (suspect->state == State::suspected || suspect->state == State::confirmed)) {
      finding.id = suspect->id;
      std::ranges::copy_if(suspect->metrics, std::back_inserter(finding.metrics),
                           [&](const MovedMetric& moved) { return would_find(finding.criteria, moved); });
    }
  }
  return finding.metrics.empty() ? std::nullopt : std::optional(std::move(finding));
}

std::vector<Finding> fit_in(const Timeline& timeline, const std::vector<PlacedFinding>& entries,
                            std::vector<Finding> found) {
  std::vector<Finding> fitted;
  std::set<std::string> taken;
  for (Finding& finding : found) {
    const auto placed = place(timeline, finding);
    const auto is_examined = [](const PlacedFinding* entry) { return entry->examined; };
    if ((finding.metrics.empty() && finding.state != State::flags) ||
        (placed && std::ranges::any_of(finer_than(timeline, entries, *placed), is_examined))) {
      continue;
    }
    auto known = std::ranges::find_if(entries, [&](const PlacedFinding& entry) {
      return entry.finding.commit.hash == finding.commit.hash && entry.finding.state != State::dismissed;
    });
    if (known == entries.end() && placed && finding.state != State::dismissed) {
      known = std::ranges::find_if(entries, [&](const PlacedFinding& entry) {
        const bool has_own = std::ranges::count(found, entry.finding.commit.hash,
                                                [](const Finding& one) { return one.commit.hash; }) > 0;
        return entry.stretch.overlaps(placed->stretch) && entry.finding.state != State::dismissed &&
               entry.finding.moves_like(finding.metrics) && (!has_own || entry.finding.state == State::accepted);
      });
    }
    if (known != entries.end()) {
      const Finding& old = known->finding;
      if (old.state == State::wrong) {
        continue;
      }
      if (old.state == State::accepted && old.commit.hash != finding.commit.hash && is_larger(finding, *known)) {
        fitted.push_back(finding);
        continue;
      }
      finding.id = taken.insert(old.id).second ? old.id : "";
      finding.raised = old.raised;
      if (same_ends(old, finding) && (known->examined || old.state == State::confirmed)) {
        keep_what_stands(finding, old);
      }
      if (old.state == State::accepted) {
        finding.state = State::accepted;
        finding.note = old.note;
      }
    }
    fitted.push_back(finding);
  }
  return fitted;
}

}  // namespace cubisect::search
