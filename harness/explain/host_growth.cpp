#include "harness/explain/host_growth.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>

#include "harness/model/quantity.hpp"
#include "harness/stats/estimate.hpp"

namespace cubisect::explain {
namespace {

using probes::HostActivity;
using probes::HostCost;

constexpr std::ptrdiff_t most_host_rows = 6;
/// Of the slowdown. A call that is made more often needs less: a new wait costs little itself, and lays other work
/// bare.
constexpr double least_host_share = 0.03;
constexpr double least_share_with_more_calls = 0.003;
/// For all rows together.
constexpr double chance_of_a_false_row = 0.01;

/// One figure in the runs of both sides.
struct HostFigure {
  std::array<std::vector<double>, 2> runs;

  [[nodiscard]] double before() const { return stats::summarise(runs[0]).centre; }
  [[nodiscard]] double after() const { return stats::summarise(runs[1]).centre; }
  [[nodiscard]] double growth() const { return after() - before(); }
  [[nodiscard]] bool clearly_moved(double miss) const {
    const Summary change = stats::difference(stats::summarise(runs[0]), stats::summarise(runs[1]));
    return std::abs(change.centre) > stats::half_width(change, miss);
  }
};

/// One cost in the runs of both sides.
struct HostTrend {
  HostActivity activity = HostActivity::call;
  std::string name;
  HostFigure count, total, idle;
  std::map<std::string, double> places, partners;  ///< The growth of their means.

  [[nodiscard]] bool overlaps() const { return activity == HostActivity::other_thread; }
};

std::vector<HostTrend> trends_of(const std::array<std::span<const probes::HostTime>, 2>& sides, bool only_span) {
  const HostFigure none{{std::vector<double>(sides[0].size()), std::vector<double>(sides[1].size())}};
  std::map<std::tuple<HostActivity, std::string, bool>, HostTrend> by_key;
  const auto add = [&](std::size_t side, std::size_t run, const HostCost& cost) {
    const HostTrend fresh{cost.activity, cost.name, none, none, none};
    HostTrend& trend = by_key.try_emplace({cost.activity, cost.name, cost.in_span}, fresh).first->second;
    trend.count.runs.at(side)[run] = cost.count;
    trend.total.runs.at(side)[run] = cost.total_ns;
    trend.idle.runs.at(side)[run] = cost.idle_ns;
    const double weight = (side == 0 ? -1.0 : 1.0) / static_cast<double>(sides.at(side).size());
    for (const auto& [place, ns] : cost.places) {
      trend.places[place] += weight * ns;
    }
    for (const auto& [partner, ns] : cost.partners) {
      trend.partners[partner] += weight * ns;
    }
  };
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (std::size_t run = 0; run < sides.at(side).size(); ++run) {
      for (const HostCost& cost : sides.at(side)[run].costs) {
        if (cost.in_span || !only_span) {
          add(side, run, cost);
        }
      }
    }
  }
  std::vector<HostTrend> trends;
  trends.reserve(by_key.size());
  for (auto& [key, trend] : by_key) {
    trends.push_back(std::move(trend));
  }
  return trends;
}

/// A function that is gone, and a new one that takes about as long, are taken for one that was renamed.
void join_renamed(std::vector<HostTrend>& trends) {
  constexpr double most_difference = 0.2;
  for (HostTrend& old : trends) {
    const double time = old.total.before();
    const auto distance = [&](const HostTrend& other) {
      const bool fits = other.activity == old.activity && other.total.before() == 0;
      return fits ? std::abs(other.total.after() - time) : time;
    };
    if ((old.activity != HostActivity::function && !old.overlaps()) || time == 0 || old.total.after() > 0) {
      continue;
    }
    if (HostTrend& renamed = *std::ranges::min_element(trends, {}, distance);
        distance(renamed) < most_difference * time) {
      std::swap(renamed.total.runs[0], old.total.runs[0]);
      std::swap(renamed.idle.runs[0], old.idle.runs[0]);
    }
  }
}

/// The key that grew most, and its share of all growth.
std::pair<std::string, double> most_grown(const std::map<std::string, double>& growths) {
  std::pair<std::string, double> most;
  double sum = 0;
  for (const auto& [key, growth] : growths) {
    sum += std::max(growth, 0.0);
    most = growth > most.second ? std::pair(key, growth) : most;
  }
  return {most.first, sum > 0 ? most.second / sum : 0};
}

std::string activity_name(HostActivity activity) {
  constexpr std::array names{"call", "copy", "module loading", "PTX compilation", "queue", "function", "other threads"};
  return names.at(static_cast<std::size_t>(activity));
}

std::string trend_name(const HostTrend& trend) {
  return trend.activity == HostActivity::function && trend.name.empty() ? "(not sampled)" : trend.name;
}

std::vector<ReasonValue> host_row(const HostTrend& trend) {
  const auto [partner, partner_share] = most_grown(trend.partners);
  const auto [place, place_share] = most_grown(trend.places);
  const bool is_counted = trend.count.after() > 0;
  return {
      activity_name(trend.activity),
      trend_name(trend),
      partner.empty() || partner_share < 0.5 ? "" : (trend.activity == HostActivity::call ? "from " : "in ") + partner,
      is_counted ? ReasonValue(std::round(trend.count.before())) : "",
      is_counted ? ReasonValue(std::round(trend.count.after())) : "",
      trend.idle.before(),
      trend.idle.after(),
      place.empty() || place_share > 0.9 ? place : fmt::format("{} ({:.0f}%)", place, 100 * place_share)};
}

/// The trends that clearly moved, by what that means.
struct HostMoves {
  std::vector<const HostTrend*> grown;  ///< The largest first, and those of other threads last.
  double grown_ns = 0;                  ///< Like the two below, without other threads.
  double bared_ns = 0;                  ///< No longer hidden behind kernels, though it takes no longer.
  double shrunk_ns = 0;
  const HostTrend* most_shrunk = nullptr;
};

HostMoves sort_out(const std::vector<HostTrend>& trends, double lost_ns) {
  const auto is_large = [&](const HostTrend& trend) {
    return std::abs(trend.idle.growth()) > least_share_with_more_calls * lost_ns;
  };
  const double miss =
      chance_of_a_false_row / std::max(1.0, static_cast<double>(std::ranges::count_if(trends, is_large)));
  HostMoves moves;
  for (const HostTrend& trend : trends) {
    const double growth = trend.idle.growth();
    if (!is_large(trend) || !trend.idle.clearly_moved(miss)) {
      continue;
    }
    const bool has_more_calls = trend.count.growth() > 0 && trend.count.clearly_moved(miss);
    const double own = trend.overlaps() ? 0 : growth;
    if (own < 0) {
      moves.shrunk_ns -= own;
      moves.most_shrunk =
          moves.most_shrunk == nullptr || growth < moves.most_shrunk->idle.growth() ? &trend : moves.most_shrunk;
    } else if (!has_more_calls && trend.total.growth() < growth / 2) {
      moves.bared_ns += own;
    } else if (growth > (has_more_calls ? 0 : least_host_share * lost_ns)) {
      moves.grown.push_back(&trend);
    }
  }
  std::ranges::sort(moves.grown, {},
                    [](const HostTrend* one) { return std::pair(one->overlaps(), -one->idle.growth()); });
  // Other threads keep some of the rows, since they may hold the cause of a wait.
  const auto others = std::ranges::find_if(moves.grown, &HostTrend::overlaps);
  const auto kept = std::min(others - moves.grown.begin(), most_host_rows - (others == moves.grown.end() ? 0 : 2));
  moves.grown.erase(moves.grown.begin() + kept, others);
  moves.grown.resize(std::min(std::ssize(moves.grown), most_host_rows));
  for (const HostTrend* trend : moves.grown) {
    moves.grown_ns += trend->overlaps() ? 0 : trend->idle.growth();
  }
  return moves;
}

std::string host_summary(const HostMoves& moves, int kernel_processes, double lost_ns) {
  const auto time = [](double ns) { return quantity(ns, probes::unit::nanoseconds); };
  std::string text = moves.grown.empty()   ? "Nothing on the host clearly takes longer."
                     : moves.grown_ns == 0 ? "Only other threads clearly take longer."
                     : kernel_processes == 0
                         ? fmt::format("On the host, this takes {} longer.", time(moves.grown_ns))
                         : fmt::format("On the host, this leaves the card idle for {} longer.", time(moves.grown_ns));
  const double least = least_host_share * std::max(lost_ns, moves.grown_ns);
  if (moves.bared_ns > least) {
    text += fmt::format(" Kernels no longer hide {} of work that has not grown.", time(moves.bared_ns));
  }
  if (!moves.grown.empty() && moves.shrunk_ns > std::max(least, moves.grown_ns / 4)) {
    const std::string name = trend_name(*moves.most_shrunk);
    text += fmt::format(" Other work shrank by {}, most of all {}, so some may only have moved.", time(moves.shrunk_ns),
                        name.empty() ? activity_name(moves.most_shrunk->activity) : name);
  }
  if (std::ranges::any_of(moves.grown, &HostTrend::overlaps)) {
    text += " Other threads run beside the rest, and their times are summed.";
  }
  if (!moves.grown.empty() && kernel_processes > 1) {
    text += fmt::format(" Times are summed over {} processes.", kernel_processes);
  }
  return text;
}

}  // namespace

ReasonTable host_growth(std::span<const probes::HostTime> base, std::span<const probes::HostTime> head,
                        const MetricResult& change) {
  const bool only_span =
      change.metric.starts_with("gpu/") || change.metric.starts_with("kernel/") || change.metric.ends_with("/span");
  std::vector<HostTrend> trends = trends_of({base, head}, only_span);
  join_renamed(trends);
  // The slowdown's size, for telling what is too small to matter. Another unit leaves only the largest growth to go by.
  double lost_ns =
      change.unit == probes::unit::nanoseconds ? std::max(0.0, change.head.value_or(0) - change.base.value_or(0)) : 0;
  for (const HostTrend& trend : trends) {
    if (!trend.overlaps() && trend.idle.growth() > lost_ns && trend.idle.clearly_moved(chance_of_a_false_row)) {
      lost_ns = trend.idle.growth();
    }
  }
  const HostMoves moves = sort_out(trends, lost_ns);
  ReasonTable table{.summary = host_summary(moves, head.front().kernel_processes, lost_ns),
                    .columns = {{"kind"},
                                {"name"},
                                {"detail"},
                                {"count_before", probes::unit::count},
                                {"count_after", probes::unit::count},
                                {"before", probes::unit::nanoseconds},
                                {"after", probes::unit::nanoseconds},
                                {"between"}}};
  for (const HostTrend* trend : moves.grown) {
    table.rows.push_back(host_row(*trend));
  }
  return table;
}

}  // namespace cubisect::explain
