#include "harness/changes/ledger.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace cubisect::changes {
namespace {

using Metrics = std::vector<db::MovedMetric>;

/// What is left of the metrics' moves once those of some entries are taken out.
Metrics unexplained(Metrics metrics, const std::vector<const Entry*>& entries, double threshold) {
  for (db::MovedMetric& moved : metrics) {
    for (const Entry* entry : entries) {
      const double known = ratio_in(*entry, moved.metric);
      moved = {moved.metric, moved.ratio / known, moved.low / known, moved.high / known};
    }
  }
  std::erase_if(metrics, [&](const auto& moved) { return moved.low < 1 + threshold && moved.high > 1 - threshold; });
  return metrics;
}

/// The last part of a stretch that no examined entry covers.
std::optional<Stretch> last_uncovered(const Stretch& stretch, const std::vector<Entry>& entries) {
  const auto covered = [&](std::size_t commit) {
    return std::ranges::any_of(
        entries, [&](const Entry& entry) { return entry.examined && entry.stretch.overlaps({commit - 1, commit}); });
  };
  std::size_t head = stretch.head;
  while (head > stretch.base && covered(head)) {
    --head;
  }
  std::size_t base = head;
  while (base > stretch.base && !covered(base)) {
    --base;
  }
  return base == head ? std::nullopt : std::optional(Stretch{base, head});
}

std::vector<Stretch> between_environments(const Timeline& timeline) {
  std::vector<Stretch> bridges;
  for (std::size_t n = 1; n < timeline.trusted().size(); ++n) {
    if (const Stretch ends{timeline.trusted()[n - 1], timeline.trusted()[n]}; !timeline.comparable_points(ends)) {
      bridges.push_back(ends);
    }
  }
  return bridges;
}

class Ledger {
 public:
  Ledger(const Timeline& timeline, const std::vector<db::Change>& stored) : timeline_(timeline) {
    for (const db::Change& change : stored) {
      const std::size_t head = timeline.index_of(change.commit.hash).value_or(0);
      if (change.series == timeline.history().series && head > 0) {
        // A check that could not decide leaves a note. A bare suspicion is stored only to keep its id.
        const bool examined = change.state != state::suspected || !change.note.empty();
        const std::size_t base = std::min(timeline.index_of(change.base).value_or(head), head - 1);
        (examined ? entries_ : bare_).push_back({change, {base, head}, examined});
      }
    }
  }

  std::vector<Entry> entries() && {
    for (const Step& step : timeline_.steps()) {
      add(step);
    }
    for (const Stretch& bridge : between_environments(timeline_)) {
      add_bridge(bridge);
    }
    for (std::size_t n = 1; n < timeline_.trusted().size(); ++n) {
      add_environment_step({timeline_.trusted()[n - 1], timeline_.trusted()[n]});
    }
    std::ranges::stable_sort(entries_, {}, [](const Entry& entry) { return entry.stretch.head; });
    return std::move(entries_);
  }

 private:
  void add(const Step& step) {
    std::vector<const Entry*> known;
    for (const Entry& entry : entries_) {
      // Measuring a commit again on a machine that has shifted moves the shift back to that commit.
      const bool pulled_back = entry.change.state == state::dismissed && entry.stretch.base == step.stretch.head;
      if (entry.examined && (entry.stretch.overlaps(step.stretch) || pulled_back)) {
        known.push_back(&entry);
      }
    }
    const auto open = last_uncovered(step.stretch, entries_);
    Metrics metrics = known.empty() ? step.metrics : unexplained(step.metrics, known, timeline_.threshold());
    if (!open || metrics.empty()) {
      return;
    }
    const auto boundary = timeline_.workload_boundary(*open);
    const std::size_t at = boundary.value_or(std::clamp(step.at, open->base + 1, open->head));
    Entry entry = new_entry(timeline_, {at - 1, at}, boundary ? state::flags : state::suspected, std::move(metrics));
    entry.stretch = boundary ? entry.stretch : *open;
    push(std::move(entry));
  }

  void add_bridge(const Stretch& bridge) {
    Metrics metrics =
        timeline_.moved(timeline_.trusted_points(bridge.base).back(), timeline_.trusted_points(bridge.head).back());
    const bool only_dismissed =
        !last_uncovered(bridge, entries_) && std::ranges::all_of(entries_, [&](const Entry& entry) {
          return !entry.stretch.overlaps(bridge) || entry.change.state == state::dismissed;
        });
    if (only_dismissed) {
      push(new_entry(timeline_, bridge, state::environment, std::move(metrics)));
    } else {
      add({bridge.head, bridge, std::move(metrics)});
    }
  }

  /// The older commit was measured again in the newer one's environment: what differs there is not the commit's doing.
  void add_environment_step(const Stretch& ends) {
    const auto& older = timeline_.trusted_points(ends.base);
    const auto shared = timeline_.comparable_points(ends);
    const auto in_first_environment = [&](std::size_t point) {
      return timeline_.history().points[point].environment == timeline_.history().points[older.front()].environment;
    };
    if (shared && std::ranges::none_of(timeline_.trusted_points(ends.head), in_first_environment)) {
      const auto again = std::ranges::find(older, shared->first);
      push(new_entry(timeline_, ends, state::environment, timeline_.moved(*std::prev(again), *again)));
    }
  }

  /// A commit has one change, and that keeps the id which it got while its place was less well known.
  void push(Entry entry) {
    const auto in_its_place = [&](const Entry& other) {
      return other.change.commit.hash == entry.change.commit.hash && other.change.state != state::dismissed;
    };
    if (entry.change.metrics.empty() || std::ranges::any_of(entries_, in_its_place)) {
      return;
    }
    auto earlier = std::ranges::find_if(bare_, in_its_place);
    if (earlier == bare_.end()) {
      earlier = std::ranges::find_if(bare_, [&](const Entry& bare) { return bare.stretch.overlaps(entry.stretch); });
    }
    if (earlier != bare_.end()) {
      entry.change.id = earlier->change.id;
      entry.change.found = earlier->change.found;
      bare_.erase(earlier);
    }
    entries_.push_back(std::move(entry));
  }

  const Timeline& timeline_;
  std::vector<Entry> entries_;
  std::vector<Entry> bare_;
};

bool is_of_the_code(const Entry& entry) {
  const std::string& is = entry.change.state;
  return is == state::suspected || is == state::confirmed || is == state::accepted;
}

bool is_taken_back(const Timeline& timeline, db::MovedMetric moved, std::span<const Entry> later) {
  for (const Entry& entry : later) {
    moved.ratio *= is_of_the_code(entry) ? ratio_in(entry, moved.metric) : 1;
    if (!timeline.is_worse(moved) || std::abs(moved.ratio - 1) < timeline.threshold() / 2) {
      return true;
    }
  }
  return false;
}

}  // namespace

double ratio_in(const Entry& entry, const std::string& metric) {
  const auto found = std::ranges::find(entry.change.metrics, metric, &db::MovedMetric::metric);
  return found == entry.change.metrics.end() ? 1 : found->ratio;
}

Entry new_entry(const Timeline& timeline, const Stretch& stretch, const char* state, Metrics metrics) {
  return {{.series = timeline.history().series,
           .commit = timeline.point(stretch.head).commit,
           .base = timeline.point(stretch.base).commit.hash,
           .state = state,
           .found = timeline.point(stretch.head).measured,
           .metrics = std::move(metrics)},
          stretch};
}

std::vector<Entry> ledger(const Timeline& timeline, const std::vector<db::Change>& stored) {
  return Ledger(timeline, stored).entries();
}

std::vector<Stretch> blind_spots(const Timeline& timeline, const std::vector<Entry>& entries) {
  if (timeline.size() == 0) {
    return {};
  }
  std::vector<Stretch> candidates = between_environments(timeline);
  const std::vector<std::size_t>& trusted = timeline.trusted();
  for (std::size_t n = 1; n < trusted.size(); ++n) {
    if (const Stretch ends{trusted[n - 1], trusted[n]}; timeline.has_gap(ends) && timeline.workload_boundary(ends)) {
      candidates.push_back(ends);
    }
  }
  candidates.push_back({0, trusted.empty() ? 0 : trusted.front()});
  candidates.push_back({trusted.empty() ? 0 : trusted.back(), timeline.size() - 1});

  std::vector<Stretch> spots;
  for (const Stretch& candidate : candidates) {
    if (const auto open = last_uncovered(candidate, entries)) {
      spots.push_back(*open);
    }
  }
  return spots;
}

std::vector<Entry> jumps(const Timeline& timeline, const std::vector<Entry>& entries, const Stretch& window) {
  std::vector<Entry> found;
  for (std::size_t n = 1; n < timeline.trusted().size(); ++n) {
    const Stretch ends{timeline.trusted()[n - 1], timeline.trusted()[n]};
    if (!ends.overlaps(window) || timeline.workload_boundary(ends)) {
      continue;
    }
    const auto points = timeline.comparable_points(ends);
    if (const auto open = last_uncovered(ends, entries); points && open) {
      if (Metrics metrics = timeline.moved(points->first, points->second, 0.5); !metrics.empty()) {
        found.push_back(new_entry(timeline, *open, state::suspected, std::move(metrics)));
      }
    }
  }
  return found;
}

void mark_fixed(const Timeline& timeline, std::vector<Entry>& entries) {
  for (std::size_t n = 0; n < entries.size(); ++n) {
    Metrics worse = entries[n].change.metrics;
    std::erase_if(worse, [&](const db::MovedMetric& moved) { return !timeline.is_worse(moved); });
    const bool taken_back = !worse.empty() && std::ranges::all_of(worse, [&](const db::MovedMetric& moved) {
      return is_taken_back(timeline, moved, std::span(entries).subspan(n + 1));
    });
    if (taken_back && is_of_the_code(entries[n]) && entries[n].change.state != state::accepted) {
      entries[n].change.state = state::fixed;
    }
  }
}

}  // namespace cubisect::changes
