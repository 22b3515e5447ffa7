#include "harness/search/listing.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "harness/stats/watch.hpp"

namespace cubisect::search {
namespace {

using MovedMetrics = std::vector<MovedMetric>;

/// What is left of the metrics' moves once those of some entries are taken out.
MovedMetrics unexplained(MovedMetrics metrics, const std::vector<const PlacedFinding*>& entries, double threshold) {
  for (MovedMetric& moved : metrics) {
    for (const PlacedFinding* entry : entries) {
      const double known = ratio_in(*entry, moved.metric);
      moved = {moved.metric, moved.ratio / known, moved.low / known, moved.high / known};
    }
  }
  std::erase_if(metrics, [&](const auto& moved) { return moved.low < 1 + threshold && moved.high > 1 - threshold; });
  return metrics;
}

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

class Lister {
 public:
  Lister(const Timeline& timeline, const std::vector<Finding>& stored) : timeline_(timeline) {
    for (const Finding& change : stored) {
      const std::size_t head = timeline.index_of(change.commit.hash).value_or(0);
      if (head > 0) {
        // A check that could not decide leaves a note. A bare suspicion is stored only to keep its id.
        const bool examined = change.state != State::suspected || !change.note.empty();
        const std::size_t base = std::min(timeline.index_of(change.base).value_or(head), head - 1);
        (examined ? entries_ : bare_).push_back({change, {base, head}, examined});
      }
    }
  }

  std::vector<PlacedFinding> entries() && {
    for (const SeriesStep& step : timeline_.steps()) {
      add(step);
    }
    for (const CommitSpan& bridge : between_environments(timeline_)) {
      add_bridge(bridge);
    }
    for (std::size_t n = 1; n < timeline_.trusted().size(); ++n) {
      add_environment_step({timeline_.trusted()[n - 1], timeline_.trusted()[n]});
    }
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
    const auto open = last_uncovered(step.stretch, entries_);
    MovedMetrics metrics = known.empty() ? step.metrics : unexplained(step.metrics, known, timeline_.threshold());
    if (!open || metrics.empty()) {
      return;
    }
    const auto boundary = timeline_.workload_boundary(*open);
    const std::size_t at = boundary.value_or(std::clamp(step.at, open->base + 1, open->head));
    PlacedFinding entry =
        new_entry(timeline_, {at - 1, at}, boundary ? State::flags : State::suspected, std::move(metrics));
    entry.stretch = boundary ? entry.stretch : *open;
    push(std::move(entry));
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

  /// A commit has one change, and that keeps the id which it got while its place was less well known.
  void push(PlacedFinding entry) {
    const auto in_its_place = [&](const PlacedFinding& other) {
      return other.finding.commit.hash == entry.finding.commit.hash && other.finding.state != State::dismissed;
    };
    if (entry.finding.metrics.empty() || std::ranges::any_of(entries_, in_its_place)) {
      return;
    }
    auto earlier = std::ranges::find_if(bare_, in_its_place);
    if (earlier == bare_.end()) {
      earlier =
          std::ranges::find_if(bare_, [&](const PlacedFinding& bare) { return bare.stretch.overlaps(entry.stretch); });
    }
    if (earlier != bare_.end()) {
      entry.finding.id = earlier->finding.id;
      entry.finding.found = earlier->finding.found;
      bare_.erase(earlier);
    }
    entries_.push_back(std::move(entry));
  }

  const Timeline& timeline_;
  std::vector<PlacedFinding> entries_;
  std::vector<PlacedFinding> bare_;
};

bool is_of_the_code(const PlacedFinding& entry) {
  const State is = entry.finding.state;
  return is == State::suspected || is == State::confirmed || is == State::accepted;
}

bool is_taken_back(const Timeline& timeline, MovedMetric moved, std::span<const PlacedFinding> later) {
  for (const PlacedFinding& entry : later) {
    moved.ratio *= is_of_the_code(entry) ? ratio_in(entry, moved.metric) : 1;
    if (!timeline.is_worse(moved) || std::abs(moved.ratio - 1) < timeline.threshold() / 2) {
      return true;
    }
  }
  return false;
}

}  // namespace

double ratio_in(const PlacedFinding& entry, const std::string& metric) {
  const auto found = std::ranges::find(entry.finding.metrics, metric, &MovedMetric::metric);
  return found == entry.finding.metrics.end() ? 1 : found->ratio;
}

PlacedFinding new_entry(const Timeline& timeline, const CommitSpan& stretch, State state, MovedMetrics metrics) {
  return {{.series = timeline.history().series,
           .commit = timeline.point(stretch.head).commit,
           .base = timeline.point(stretch.base).commit.hash,
           .state = state,
           .found = timeline.point(stretch.head).measured,
           .metrics = std::move(metrics)},
          stretch};
}

std::vector<PlacedFinding> list_findings(const Timeline& timeline, const std::vector<Finding>& stored) {
  return Lister(timeline, stored).entries();
}

std::vector<CommitSpan> blind_spots(const Timeline& timeline, const std::vector<PlacedFinding>& entries) {
  if (timeline.size() == 0) {
    return {};
  }
  std::vector<CommitSpan> candidates = between_environments(timeline);
  const std::vector<std::size_t>& trusted = timeline.trusted();
  for (std::size_t n = 1; n < trusted.size(); ++n) {
    if (const CommitSpan ends{trusted[n - 1], trusted[n]}; timeline.has_gap(ends) && timeline.workload_boundary(ends)) {
      candidates.push_back(ends);
    }
  }
  candidates.push_back({0, trusted.empty() ? 0 : trusted.front()});
  candidates.push_back({trusted.empty() ? 0 : trusted.back(), timeline.size() - 1});

  std::vector<CommitSpan> spots;
  for (const CommitSpan& candidate : candidates) {
    if (const auto open = last_uncovered(candidate, entries)) {
      spots.push_back(*open);
    }
  }
  return spots;
}

std::vector<PlacedFinding> jumps(const Timeline& timeline, const std::vector<PlacedFinding>& entries,
                                 const CommitSpan& window) {
  std::vector<PlacedFinding> found;
  for (std::size_t n = 1; n < timeline.trusted().size(); ++n) {
    const CommitSpan ends{timeline.trusted()[n - 1], timeline.trusted()[n]};
    if (!ends.overlaps(window) || timeline.workload_boundary(ends)) {
      continue;
    }
    const auto points = timeline.comparable_points(ends);
    if (const auto open = last_uncovered(ends, entries); points && open) {
      if (MovedMetrics metrics = timeline.moved(points->first, points->second, 0.5); !metrics.empty()) {
        found.push_back(new_entry(timeline, *open, State::suspected, std::move(metrics)));
      }
    }
  }
  return found;
}

std::vector<Finding> worth_telling(const Timeline& timeline, std::vector<PlacedFinding> entries) {
  std::vector<Finding> list;
  for (std::size_t n = 0; n < entries.size(); ++n) {
    MovedMetrics worse = entries[n].finding.metrics;
    std::erase_if(worse, [&](const MovedMetric& moved) { return !timeline.is_worse(moved); });
    const bool taken_back = !worse.empty() && std::ranges::all_of(worse, [&](const MovedMetric& moved) {
      return is_taken_back(timeline, moved, std::span(entries).subspan(n + 1));
    });
    Finding& finding = entries[n].finding;
    if (taken_back && is_of_the_code(entries[n]) && finding.state != State::accepted) {
      finding.state = State::fixed;
    }
    std::ranges::sort(finding.metrics, {}, [&](const MovedMetric& moved) {
      return std::tuple(!timeline.is_worse(moved), stats::is_total(moved.metric), -std::abs(std::log(moved.ratio)));
    });
    finding.worse = !worse.empty();
    if (!finding.metrics.empty() && finding.state != State::dismissed) {
      list.push_back(std::move(finding));
    }
  }
  return list;
}

}  // namespace cubisect::search
