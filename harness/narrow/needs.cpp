#include "harness/narrow/needs.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

namespace cubisect::narrow {
namespace {

constexpr std::size_t graphs_drawn = 64;

bool is_cut(const Need& need, const HunkSet& kept) { return kept[need.hunk] && !kept[need.needed]; }

/// With all that it needs, or without all that needs what it lacks.
HunkSet closed(HunkSet kept, const std::vector<Need>& graph, bool by_adding) {
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Need& need : graph) {
      if (is_cut(need, kept)) {
        kept[by_adding ? need.needed : need.hunk] = by_adding;
        changed = true;
      }
    }
  }
  return kept;
}

/// Needs laid end to end, each as long as its weight.
struct Wheel {
  void add(const Need& need, double weight) {
    needs.push_back(&need);
    ends.push_back(length() + weight);
  }
  [[nodiscard]] double length() const { return ends.empty() ? 0 : ends.back(); }
  [[nodiscard]] std::size_t at(double place) const {
    return std::min<std::size_t>(std::ranges::upper_bound(ends, place) - ends.begin(), ends.size() - 1);
  }

  std::vector<const Need*> needs;
  std::vector<double> ends;
};

/// Such rates add up: the chance that none of some needs is real is exp(-sum).
double rate_of(const Need& need) { return -std::log1p(-need.chance); }

}  // namespace

void Needs::passed(const HunkSet& kept, const HunkSet& seen, bool is_whole) {
  constexpr double doubt = 0.02;
  for (Need& need : possible_) {
    need.chance *= is_cut(need, kept) && seen[need.hunk] && seen[need.needed] ? (is_whole ? 0 : doubt) : 1;
  }
  std::erase_if(possible_, [](const Need& need) { return need.chance == 0; });
}

void Needs::failed(const HunkSet& kept, const HunkSet& seen, const HunkSet& named) {
  failures_.push_back({kept & seen, ~kept & seen, named});
}

std::vector<Needs::Graph> Needs::draw_graphs() {
  std::vector<double> surprises;
  for (const FailedSet& failure : failures_) {
    double rate = 0;
    for (const Need& need : possible_) {
      rate += failure.cuts(need) ? failure.fit(need) * rate_of(need) : 0;
    }
    surprises.push_back(1 / std::max(-std::expm1(-rate), 1e-3));
  }
  Wheel unprompted;
  std::vector<Wheel> causes(failures_.size());
  for (const Need& need : possible_) {
    unprompted.add(need, rate_of(need));
    // One need that accounts for several failures is likelier than one for each.
    double weight = rate_of(need);
    for (std::size_t n = 0; n < failures_.size(); ++n) {
      weight = std::min(weight * std::max(1.0, failures_[n].fit(need) * surprises[n]), 1e100);
    }
    for (std::size_t n = 0; n < failures_.size(); ++n) {
      if (failures_[n].cuts(need)) {
        causes[n].add(need, weight * std::min(1.0, failures_[n].fit(need) * surprises[n]));
      }
    }
  }
  std::vector<Graph> graphs(graphs_drawn);
  for (Graph& graph : graphs) {
    for (double place = 0; (place -= std::log1p(-draw())) < unprompted.length();) {
      graph.push_back(*unprompted.needs[unprompted.at(place)]);
    }
    for (std::size_t n = failures_.size(); n-- > 0;) {
      if (!causes[n].needs.empty() &&
          std::ranges::none_of(graph, [&](const Need& need) { return failures_[n].cuts(need); })) {
        graph.push_back(*causes[n].needs[causes[n].at(draw() * causes[n].length())]);
      }
    }
  }
  return graphs;
}

/// Mostly that of the diff, forwards or backwards from some hunk, since neighbours tend to belong together.
std::vector<std::size_t> Needs::draw_order(const HunkSet& way) {
  std::vector<std::size_t> order;
  for (std::size_t hunk = 0; hunk < hunks_; ++hunk) {
    if (way[hunk]) {
      order.push_back(hunk);
    }
  }
  std::ranges::rotate(order, order.begin() + static_cast<std::ptrdiff_t>(random_() % order.size()));
  const double kind = draw();
  if (kind < 0.35) {
    std::ranges::reverse(order);
  }
  for (std::size_t n = order.size(); n > 1 && kind > 0.7; --n) {
    std::swap(order[n - 1], order[random_() % n]);
  }
  return order;
}

std::vector<Proposal> Needs::propose(const HunkSet& from, const HunkSet& way, const HunkSet& free) {
  if (way.none()) {
    return {};
  }
  const bool adds = (from & way).none();
  const auto share_of = [&](const HunkSet& kept) {
    return static_cast<double>(((kept ^ from) & way).count()) / static_cast<double>(way.count());
  };
  const std::vector<Graph> graphs = draw_graphs();
  std::vector<Proposal> proposals;
  std::unordered_set<HunkSet> known;
  const auto offer = [&](const HunkSet& kept) {
    if (share_of(kept) > 0 && known.insert(kept).second) {
      const auto building = std::ranges::count_if(graphs, [&](const Graph& graph) {
        return std::ranges::none_of(graph, [&](const Need& need) { return is_cut(need, kept); });
      });
      proposals.push_back({kept, static_cast<double>(building) / graphs_drawn, share_of(kept)});
    }
  };
  for (const Graph& graph : graphs) {
    const double anywhere = draw();
    HunkSet kept = from;
    for (const std::size_t hunk : draw_order(way)) {
      const HunkSet next = closed(HunkSet(kept).set(hunk, adds), graph, adds);
      if (!lies_in(next ^ from, way | free)) {
        continue;
      }
      for (const double mark : {0.5, anywhere}) {
        if (share_of(kept) < mark && share_of(next) >= mark) {
          offer(kept);
          offer(next);
        }
      }
      kept = next;
    }
    offer(kept);
  }
  return proposals;
}

}  // namespace cubisect::narrow
