#include "harness/stats/order.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/model/quantity.hpp"
#include "harness/stats/estimate.hpp"

#include <fmt/format.h>

namespace cubisect::stats {
namespace {

using Values = std::vector<double>;
using enum OrderEffect::Pattern;

constexpr std::size_t fewest_runs = 4;
constexpr std::size_t most_runs = 40;
constexpr double least_effect = 0.1;
constexpr double least_gap_over_scatter = 5;
/// Starting a process varies by this much on a busy machine.
constexpr double least_host_gap_ns = 1e8;

bool tells_speed(const std::string& path, const probes::Metric& metric) {
  return path == "gpu/time" || path == "process/wall" ||
         (path.starts_with("output/") && metric.better != probes::Better::neither) ||
         (path.starts_with("timer/") && path.ends_with("/time"));
}

double scatter(const Values& values) { return std::ranges::max(values) - std::ranges::min(values); }

bool stand_apart(const Values& one, const Values& other, double least_gap) {
  const double gap =
      std::max(std::ranges::min(one) - std::ranges::max(other), std::ranges::min(other) - std::ranges::max(one));
  return gap > std::max({least_gap, least_effect * std::abs(median(one)),
                         least_gap_over_scatter * std::max(scatter(one), scatter(other))});
}

/// Each run is worse than the one before, by much the same amount.
bool worsens_steadily(const Values& values, double worse, double least_gap) {
  const double growth = worse * (values.back() - values.front());
  const double step = growth / static_cast<double>(values.size() - 1);
  const auto falls_short = [&](double before, double after) { return worse * (after - before) < step / 2; };
  return growth > std::max(3 * least_gap, least_effect * std::abs(values.front())) &&
         std::ranges::adjacent_find(values, falls_short) == values.end();
}

template <typename Predicate>
std::array<Values, 2> split(const Values& values, Predicate second) {
  std::array<Values, 2> groups;
  for (std::size_t n = 0; n < values.size(); ++n) {
    groups.at(second(n) ? 1 : 0).push_back(values[n]);
  }
  return groups;
}

std::pair<const char*, const char*> groups_of(OrderEffect::Pattern kind) {
  switch (kind) {
    case after_first:
      return {"in the first run", "in later ones"};
    case growing:
      return {"in the first run", "in the last, and worse with each"};
    case alternating:
      return {"in every other run", "in those between"};
    default:
      return {"after a run of the same commit", "after one of the other"};
  }
}

}  // namespace

void OrderWatch::record(const probes::Metrics& metrics, bool warm_up, bool follows_other_build) {
  if (runs_ == most_runs || (warm_up && runs_ > 0)) {
    return;
  }
  ++runs_;
  warmed_up_ = warmed_up_ || warm_up;
  for (const auto& [path, metric] : metrics) {
    if (!tells_speed(path, metric)) {
      continue;
    }
    RunSequence& series = series_.try_emplace(path, RunSequence{.first = metric}).first->second;
    if (!warm_up) {
      series.values.push_back(metric.value);
      series.follows_other.push_back(follows_other_build);
    }
  }
}

std::optional<OrderEffect> OrderWatch::effect() const {
  for (const auto& entry : series_) {
    const std::string& path = entry.first;
    const RunSequence& series = entry.second;
    Values all = series.values;
    if (warmed_up_) {
      all.insert(all.begin(), series.first.value);
    }
    if (all.size() != runs_ || all.size() < fewest_runs) {
      continue;
    }
    const bool on_host = path != "gpu/time" && series.first.unit == probes::unit::nanoseconds;
    // Whole numbers may differ by one through rounding alone.
    const bool whole = std::ranges::all_of(all, [](double value) { return value == std::round(value); });
    const double least_gap = on_host ? least_host_gap_ns : whole ? 1 : 0;
    const double worse = series.first.better == probes::Better::higher ? -1 : 1;
    const auto found = [&](OrderEffect::Pattern kind, const Values& one, const Values& other) {
      return OrderEffect{kind, path, series.first.unit, median(one), median(other)};
    };

    // A first run that is slower is only cold.
    const Values later(all.begin() + 1, all.end());
    if (worse * (later.front() - all.front()) > 0 && stand_apart({all.front()}, later, least_gap)) {
      return found(after_first, {all.front()}, later);
    }
    const auto [own, other] = split(series.values, [&](std::size_t n) { return series.follows_other[n]; });
    if (own.size() >= 2 && other.size() >= 2 && stand_apart(own, other, least_gap)) {
      return found(predecessor, own, other);
    }
    // A cold warm-up would hide these.
    for (const Values& values : {all, series.values}) {
      if (values.size() < fewest_runs) {
        continue;
      }
      if (worsens_steadily(values, worse, least_gap)) {
        return found(growing, {values.front()}, {values.back()});
      }
      if (const auto [odd, even] = split(values, [](std::size_t n) { return n % 2 == 1; });
          stand_apart(odd, even, least_gap)) {
        return found(alternating, odd, even);
      }
    }
  }
  return std::nullopt;
}

std::string order_warning(const std::string& benchmark, const OrderEffect& effect) {
  const auto [one, other] = groups_of(effect.kind);
  return fmt::format(
      "warning: benchmark \"{}\" depends on what ran before it: {} is {} {}, but {} {}\n"
      "  if it leaves files, have it work in {{scratch}}, or remove them with a `prepare` command",
      benchmark, effect.metric, quantity(effect.one, effect.unit), one, quantity(effect.other, effect.unit), other);
}

}  // namespace cubisect::stats
