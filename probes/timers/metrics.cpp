#include "probes/timers/metrics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace cubisect::probes {
namespace {

/// The timers of some processes: of all, or of one rank.
struct TimerSum {
  TimerTable timers;
  double uncovered_ns = 0;

  void add(const TimerRecord& record) {
    uncovered_ns += record.timers.empty() ? 0 : record.uncovered_ns;
    for (const auto& [path, part] : record.timers) {
      const auto [entry, is_new] = timers.try_emplace(path, part);
      if (is_new) {
        continue;
      }
      TimerTotals& sum = entry->second;
      sum = {.calls = sum.calls + part.calls,
             .items = sum.items + part.items,
             .time_ns = sum.time_ns + part.time_ns,
             .self_ns = sum.self_ns + part.self_ns,
             .corrected_ns = sum.corrected_ns && part.corrected_ns
                                 ? std::optional(*sum.corrected_ns + *part.corrected_ns)
                                 : std::nullopt,
             .unstopped = sum.unstopped + part.unstopped,
             .unstarted = sum.unstarted + part.unstarted};
    }
  }
};

bool is_unbalanced(const TimerTotals& timer) { return timer.unstopped > 0 || timer.unstarted > 0; }

void write(const TimerSum& sum, const std::string& prefix, Metrics& metrics) {
  // What an unbalanced timer has too much or too little of, the one around it lacks or has.
  std::set<std::string> around_unbalanced;
  for (const auto& [path, timer] : sum.timers) {
    if (is_unbalanced(timer)) {
      around_unbalanced.insert(path.substr(0, path.rfind('/') + 1));
    }
  }
  const auto add_time = [&](const std::string& path, double value) {
    metrics[prefix + path] = {value, unit::nanoseconds, Better::lower};
  };
  if (!sum.timers.empty() && !around_unbalanced.contains("")) {
    add_time("uncovered_time", sum.uncovered_ns);
  }
  for (const auto& [path, timer] : sum.timers) {
    if (is_unbalanced(timer) || timer.calls == 0) {
      continue;
    }
    add_time(path + "/time", timer.time_ns);
    if (!around_unbalanced.contains(path + "/")) {
      add_time(path + "/self_time", timer.self_ns);
    }
    if (timer.corrected_ns) {
      add_time(path + "/corrected_time", *timer.corrected_ns);
    }
    metrics[prefix + path + "/calls"] = {timer.calls, unit::count};
    if (timer.items > 0) {
      metrics[prefix + path + "/items"] = {timer.items, unit::count};
    }
    if (timer.items > 0 && timer.time_ns > 0) {
      metrics[prefix + path + "/throughput"] = {1e9 * timer.items / timer.time_ns, unit::per_second, Better::higher};
    }
  }
}

void warn_of_unbalanced(const TimerTable& timers, std::vector<std::string>& warnings) {
  // One forgotten stop in a loop unbalances a long chain of timers.
  constexpr int most_named = 5;
  int named = 0;
  for (const auto& [path, timer] : timers) {
    if (is_unbalanced(timer) && ++named <= most_named) {
      warnings.push_back(fmt::format("the timer {} has {}, so it gives no metrics", path,
                                     timer.unstopped > 0 ? "a start without a stop" : "a stop without a start"));
    }
  }
  if (named > most_named) {
    warnings.push_back(fmt::format("the starts and stops of {} more timers do not match", named - most_named));
  }
}

}  // namespace

void add_timers(std::span<const TimerRecord> records, Profile& profile) {
  TimerSum all;
  std::map<double, TimerSum> by_rank;
  double ranks = 0;
  for (const TimerRecord& record : records) {
    all.add(record);
    if (record.rank) {
      by_rank[*record.rank].add(record);
      ranks = std::max(ranks, record.ranks);
    }
    if (record.clock != "counter" && !record.timers.empty()) {
      std::string& clock = profile.environment["timer_clock"];
      clock = std::max(clock, record.clock);
    }
  }
  if (all.timers.empty()) {
    return;
  }
  warn_of_unbalanced(all.timers, profile.warnings);
  const bool lacks_ranks = static_cast<double>(by_rank.size()) < ranks;
  if (lacks_ranks) {
    profile.warnings.push_back(
        fmt::format("only {} of {:.0f} ranks left their timers, so there are no sums, only rank/N/timer/...; pass "
                    "CUBISECT_TIMERS_DIR to every rank, and put --work-dir where every node sees it",
                    by_rank.size(), ranks));
  } else {
    write(all, "timer/", profile.metrics);
  }
  if (lacks_ranks || by_rank.size() > 1) {
    for (const auto& [rank, sum] : by_rank) {
      write(sum, fmt::format("rank/{:.0f}/timer/", rank), profile.metrics);
    }
  }
}

std::string timer_workload(std::span<const TimerRecord> records) {
  std::set<std::string> clocks;
  for (const TimerRecord& record : records) {
    if (record.clock_was_forced && !record.timers.empty()) {
      clocks.insert(record.clock);
    }
  }
  return clocks.empty() ? "" : fmt::format("(timer clock: {})", fmt::join(clocks, ", "));
}

}  // namespace cubisect::probes
