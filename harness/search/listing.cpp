#include "harness/search/listing.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "harness/model/moves.hpp"
#include "harness/stats/watch.hpp"

namespace cubisect::search {
namespace {

using MovedMetrics = std::vector<MovedMetric>;

/// The detector sets aside up to so many values in a row as a spike.
constexpr std::size_t widest_spike = 3;

/// The last part of a stretch that no examined entry covers.
std::optional<CommitSpan> last_uncovered(const CommitSpan& stretch, const std::vector<PlacedFinding>& entries) {
  const auto covered = [&](std::size_t commit) {
    return std::ranges::any_of(entries, [&](const PlacedFinding& entry) {
      return entry.examined && entry.stretch.overlaps({commit - 1, commit});
    });
  };
  std::size_t head = stretch.head;
  while (head > stretch.base && covered(head)) {
    --head;
  }
  std::size_t base = head;
  while (base > stretch.base && !covered(base)) {
    --base;
  }
  return base == head ? std::nullopt : std::optional(CommitSpan{base, head});
}

std::vector<CommitSpan> between_environments(const Timeline& timeline) {
  std::vector<CommitSpan> bridges;
  for (std::size_t n = 1; n < timeline.trusted().size(); ++n) {
    if (const CommitSpan ends{timeline.trusted()[n - 1], timeline.trusted()[n]}; !timeline.comparable_points(ends)) {
      bridges.push_back(ends);
    }
  }
  return bridges;
}

bool is_of_the_code(const PlacedFinding& entry) {
  const State is = entry.finding.state;
  return is == State::suspected || is == State::confirmed || is == State::accepted;
}

class Lister {
 public:
  Lister(const Timeline& timeline, const std::vector<Finding>& stored) : timeline_(timeline), steps_(timeline.steps()) {
    for (const Finding& finding : stored) {
      if (auto entry = place(timeline, finding)) {
        const auto is_finer = [&](const SeriesStep& step) {
          return entry->stretch.holds({step.at - 1, step.at}) && !step.stretch.holds(entry->stretch);
        };
        const bool gives_way = !entry->examined && (!finding.is_examined() || std::ranges::any_of(steps_, is_finer));
        (gives_way ? former_ : entries_).push_back(std::move(*entry));
      }
    }
  }

  std::vector<PlacedFinding> entries() && {
    for (const SeriesStep& step : steps_) {
      add(step);
    }
    for (const CommitSpan& bridge : between_environments(timeline_)) {
      add_bridge(bridge);
    }
    for (std::size_t n = 1; n < timeline_.trusted().size(); ++n) {
      add_environment_step({timeline_.trusted()[n - 1], timeline_.trusted()[n]});
    }
    keep_former();
    for (const PlacedFinding& entry : std::vector(entries_)) {
      add_other_side_of_spike(entry);
    }
    hand_down_ids();
    std::ranges::stable_sort(entries_, {}, [](const PlacedFinding& entry) { return entry.stretch.head; });
    return std::move(entries_);
  }

 private:
  void add(const SeriesStep& step) {
    std::vector<const PlacedFinding*> known;
    for (const PlacedFinding& entry : entries_) {
      // Measuring a commit again on a machine that has shifted moves the shift back to that commit.
      const bool pulled_back = entry.finding.state == State::dismissed && entry.stretch.base == step.stretch.head;
      if (entry.examined && (entry.stretch.overlaps(step.stretch) || pulled_back)) {
        known.push_back(&entry);
      }
    }
    auto open = last_uncovered(step.stretch, entries_);
    MovedMetrics metrics = known.empty() ? step.metrics : unexplained(step.metrics, known, timeline_.threshold());
    if (!open) {
      open = step.stretch;
      metrics = step.metrics;
      std::erase_if(metrics, [&](const MovedMetric& moved) {
        return std::ranges::any_of(known, [&](const PlacedFinding* entry) { return speaks_for(*entry, moved); });
      });
    }
    const auto boundary = timeline_.workload_boundary(*open);
    const std::size_t at = boundary.value_or(std::clamp(step.at, open->base + 1, open->head));
    PlacedFinding entry = new_entry(timeline_, boundary || step.placed ? CommitSpan{at - 1, at} : *open,
                                    boundary ? State::flags : State::suspected, std::move(metrics));
    entry.stretch = boundary ? entry.stretch : *open;
    push(std::move(entry));
  }

  /// A pair that watched one kernel, or looked only for large changes, settles nothing else.
  [[nodiscard]] bool speaks_for(const PlacedFinding& entry, const MovedMetric& moved) const {
    const Finding& finding = entry.finding;
    // What many commits gain together says nothing of one among them that loses.
    if (entry.stretch.head - entry.stretch.base > 1 && is_of_the_code(entry) && timeline_.is_worse(moved) &&
        !finding.moves_like({moved})) {
      return false;
    }
    return finding.state == State::accepted || finding.state == State::flags || finding.state == State::wrong ||
           (finding.state != State::dismissed && ratio_in(entry, moved.metric) != 1) ||
           would_find(finding.criteria, moved, timeline_.threshold());
  }

  /// A suspicion stays for as long as its own commits show it, though later ones may make it look like a spike.
  void keep_former() {
    for (const PlacedFinding& former : former_) {
      if (std::ranges::none_of(entries_,
                               [&](const PlacedFinding& entry) { return entry.stretch.overlaps(former.stretch); })) {
        MovedMetrics metrics = timeline_.shown_by(former.stretch, former.finding.metrics);
        std::erase_if(metrics, [&](const MovedMetric& moved) { return !former.finding.moves_like({moved}); });
        push(new_entry(timeline_, former.stretch, State::suspected, std::move(metrics)));
      }
    }
  }

  /// The detector sees neither side of a spike. Where one is listed, the other must be too, or the list would not add
  /// up.
  void add_other_side_of_spike(const PlacedFinding& entry) {
    const Finding& finding = entry.finding;
    const auto is_its_step = [&](const SeriesStep& step) {
      return step.stretch.overlaps(entry.stretch) && finding.moves_like(step.metrics);
    };
    if (!is_of_the_code(entry) || std::ranges::any_of(steps_, is_its_step) ||
        !finding.moves_like(timeline_.shown_by(entry.stretch, finding.metrics))) {
      return;
    }
    const auto& trusted = timeline_.trusted();
    const auto index = [&](std::size_t commit) -> std::size_t {
      return std::ranges::lower_bound(trusted, commit) - trusted.begin();
    };
    for (std::size_t away = 1; away <= widest_spike; ++away) {
      // One that would lie before the first commit wraps around.
      for (const std::size_t n : {index(entry.stretch.head) + away, index(entry.stretch.base) + 1 - away}) {
        if (n == 0 || n >= trusted.size()) {
          continue;
        }
        const CommitSpan link{trusted[n - 1], trusted[n]};
        MovedMetrics metrics = timeline_.shown_by(link, finding.metrics);
        std::erase_if(metrics, [&](const MovedMetric& moved) { return finding.moves_like({moved}); });
        if (!metrics.empty()) {
          add({link.head, link, std::move(metrics)});
          return;
        }
      }
    }
  }

  void add_bridge(const CommitSpan& bridge) {
    MovedMetrics metrics =
        timeline_.moved(timeline_.trusted_points(bridge.base).back(), timeline_.trusted_points(bridge.head).back());
    const bool only_dismissed =
        !last_uncovered(bridge, entries_) && std::ranges::all_of(entries_, [&](const PlacedFinding& entry) {
          return !entry.stretch.overlaps(bridge) || entry.finding.state == State::dismissed;
        });
    if (only_dismissed) {
      push(new_entry(timeline_, bridge, State::environment, std::move(metrics)));
    } else {
      add({bridge.head, bridge, std::move(metrics)});
    }
  }

  /// The older commit was measured again in the newer one's environment: what differs there is not the commit's doing.
  void add_environment_step(const CommitSpan& ends) {
    const auto& older = timeline_.trusted_points(ends.base);
    const auto shared = timeline_.comparable_points(ends);
    const auto in_first_environment = [&](std::size_t point) {
      return timeline_.history().points[point].environment == timeline_.history().points[older.front()].environment;
    };
    if (shared && std::ranges::none_of(timeline_.trusted_points(ends.head), in_first_environment)) {
      const auto again = std::ranges::find(older, shared->first);
      push(new_entry(timeline_, ends, State::environment, timeline_.moved(*std::prev(again), *again)));
    }
  }

  /// A commit has one finding. Metrics that a stored one passed over join it; if they turn a gain into a
  /// slowdown, that is only suspected.
  void push(PlacedFinding entry) {
    const auto there = std::ranges::find_if(entries_, [&](const PlacedFinding& other) {
      return other.finding.commit.hash == entry.finding.commit.hash && other.finding.state != State::dismissed;
    });
    if (there == entries_.end() && !entry.finding.metrics.empty()) {
      entry.unsaved = entry.finding.state == State::suspected;
      entries_.push_back(std::move(entry));
    } else if (there != entries_.end() && there->examined && entry.finding.state == State::suspected) {
      const bool was_worse = timeline_.is_worse(there->finding);
      std::ranges::copy_if(entry.finding.metrics, std::back_inserter(there->finding.metrics),
                           [&](const MovedMetric& moved) { return !speaks_for(*there, moved); });
      if (!was_worse && timeline_.is_worse(there->finding)) {
        there->finding.state = State::suspected;
        there->examined = false;
      }
    }
  }

  /// A finding keeps the id that it got while its place was less well known. The best match is served first.
  void hand_down_ids() {
    for (const auto& [same_commit, same_way] : {std::pair{true, true}, {false, true}, {true, false}}) {
      for (PlacedFinding& entry : entries_) {
        Finding& finding = entry.finding;
        const auto fits = [&, same_commit = same_commit, same_way = same_way](const PlacedFinding& former) {
          return (same_commit ? former.finding.commit.hash == finding.commit.hash
                              : former.stretch.overlaps(entry.stretch)) &&
                 (!same_way || former.finding.moves_like(finding.metrics));
        };
        if (const auto former = finding.id.empty() ? std::ranges::find_if(former_, fits) : former_.end();
            former != former_.end()) {
          const Finding& old = former->finding;
          finding.id = old.id;
          finding.found = old.found;
          finding.raised = old.raised;
          entry.unsaved = entry.unsaved && std::tie(finding.commit.hash, finding.base, finding.metrics) !=
                                               std::tie(old.commit.hash, old.base, old.metrics);
          if (old.state == State::confirmed && finding.state == State::suspected &&
              unexplained(old.metrics, {&entry}, timeline_.threshold() / 2).empty()) {
            finding.state = State::confirmed;
            finding.by_hand = true;
            finding.criteria = old.criteria;
          }
          former_.erase(former);
        }
      }
    }
  }

  const Timeline& timeline_;
  std::vector<SeriesStep> steps_;
  std::vector<PlacedFinding> entries_;
  std::vector<PlacedFinding> former_;  ///< Stored, but listed only as the series now shows them.
};

bool is_taken_back(const Timeline& timeline, const std::vector<PlacedFinding>& entries, std::size_t own,
                   MovedMetric moved) {
  double excused = 1;
  for (const PlacedFinding& entry : std::span(entries).first(own + 1)) {
    excused *= excused_ratio(entry.finding, moved.metric);
  }
  for (const PlacedFinding& entry : std::span(entries).subspan(own + 1)) {
    if (moved.ratio == 0 && is_of_the_code(entry) && ratio_in(entry, moved.metric) > 1) {
      return true;
    }
    moved.ratio *=
        is_of_the_code(entry) && !entry.stretch.holds(entries[own].stretch) ? ratio_in(entry, moved.metric) : 1;
    // One revert of both a fusion and the slowdown is excused as a whole.
    const double step = excused_ratio(entry.finding, moved.metric);
    excused *= step;
    if (!timeline.is_worse(moved) || std::abs(moved.ratio - 1) < timeline.threshold() / 2 ||
        (step != 1 && excused != step && std::abs(moved.ratio * excused - 1) < timeline.threshold() / 2)) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<PlacedFinding> list_findings(const Timeline& timeline, const std::vector<Finding>& stored) {
  return Lister(timeline, stored).entries();
}

std::vector<Finding> worth_telling(const Timeline& timeline, std::vector<PlacedFinding> entries) {
  std::vector<Finding> list;
  for (std::size_t n = 0; n < entries.size(); ++n) {
    Finding& finding = entries[n].finding;
    bool taken_back = finding.worse = timeline.is_worse(finding);
    for (MovedMetric& moved : finding.metrics) {
      if (timeline.is_worse(moved)) {
        moved.taken_back = is_taken_back(timeline, entries, n, moved);
        taken_back = taken_back && moved.taken_back;
      }
    }
    if (taken_back && is_of_the_code(entries[n]) && finding.state != State::accepted) {
      finding.state = State::fixed;
    }
    // Beside other kernels, the largest move may be a bystander's. The reasons begin with the one that changed.
    const auto shared = std::ranges::find(finding.reasons, ReasonKind::overlap, &Reason::kind);
    const std::string explained = shared == finding.reasons.end() ? "" : shared->metric;
    std::ranges::sort(finding.metrics, {}, [&](const MovedMetric& moved) {
      return std::tuple(!timeline.is_worse(moved), moved.taken_back, !would_find(finding.criteria, moved),
                        stats::is_total(moved.metric), moved.metric != explained, -std::abs(std::log(moved.ratio)));
    });
    if (!finding.metrics.empty() && finding.state != State::dismissed) {
      list.push_back(std::move(finding));
    }
  }
  return list;
}

}  // namespace cubisect::search
