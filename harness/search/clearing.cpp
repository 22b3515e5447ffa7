#include "harness/search/clearing.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "harness/base/text.hpp"
#include "harness/model/moves.hpp"
#include "harness/search/confirm.hpp"
#include "harness/search/rise.hpp"
#include "harness/search/scatter.hpp"
#include "harness/stats/elapsed.hpp"
#include "harness/stats/exact.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::search {
namespace {

/// The path that a metric had in the base.
std::string former_path(const Comparison& ends, const std::string& metric) {
  for (const auto& [old_name, new_name] : ends.renamed) {
    if (metric == probes::kernel_metric(new_name, "time")) {
      return probes::kernel_metric(old_name, "time");
    }
    if (const auto parts = probes::segments(metric);
        probes::is_exact(metric) && parts.size() > 2 && parts[2] == probes::encode_segment(new_name)) {
      return probes::code_metric(parts[1], old_name, parts.back());
    }
  }
  return metric;
}

bool is_settled(const Finding& finding) {
  return finding.state != State::suspected && finding.state != State::environment;
}

/// The slowdowns that a bisect has measured, and that the findings have no place for.
std::vector<MovedMetric> unfiled_ranges(const SearchResult& result, const std::vector<Finding>& between) {
  std::vector<MovedMetric> rests;
  for (const Range& range : result.ranges) {
    const auto account =
        std::ranges::find(result.accounts, range.metric, [](const Account& one) { return one.change.metric; });
    const Hash last = range.merge.value_or(range.commits.back());
    const bool is_filed =
        range.why != Why::unexplained && std::ranges::any_of(between, [&](const Finding& finding) {
          return finding.commit.hash == last && is_settled(finding) && move_in(finding, range.metric) != nullptr;
        });
    if (!is_filed && range.why != Why::unfinished && range.ratio && range.interval &&
        account != result.accounts.end() && (*range.ratio > 1) != (account->change.better == probes::Better::higher) &&
        std::ranges::count(rests, range.metric, &MovedMetric::metric) == 0) {
      rests.push_back({range.metric, *range.ratio, range.interval->low, range.interval->high});
    }
  }
  return rests;
}

}  // namespace

std::vector<Finding> findings_within(const Timeline& timeline, const std::vector<Finding>& listed,
                                     const CommitSpan& span) {
  std::vector<Finding> within;
  std::ranges::copy_if(listed, std::back_inserter(within), [&](const Finding& finding) {
    const auto placed = place(timeline, finding);
    return placed && span.holds(placed->stretch) && placed->stretch.head > span.base;
  });
  return within;
}

Comparison less_excused(Comparison ends, const std::vector<Finding>& between) {
  if (!ends.request.criteria.watch.empty()) {
    return ends;
  }
  for (MetricResult& result : ends.metrics) {
    for (const Finding& finding : between) {
      if (const double excused = excused_ratio(finding, former_path(ends, result.metric));
          excused != 1 && result.ratio && result.interval) {
        *result.ratio /= excused;
        result.interval = {result.interval->low / excused, result.interval->high / excused};
        result.watched = result.watched && *result.ratio >= 1 + result.threshold && result.interval->low > 1;
      }
    }
  }
  return ends;
}

std::vector<MovedMetric> unaccounted(const Comparison& ends, const std::vector<Finding>& between) {
  std::vector<MovedMetric> rests;
  for (const MetricResult& result : ends.metrics) {
    if (!result.watched || result.verdict != Change::slower) {
      continue;
    }
    const MovedMetric whole = as_moved(result);
    MovedMetric rest = whole;
    bool stands = false;
    for (const Finding& finding : between) {
      const MovedMetric* own = move_in(finding, whole.metric);
      own = own != nullptr ? own : move_in(finding, former_path(ends, whole.metric));
      // Ends that can be compared did the same work, so no new workload between them excuses anything.
      const bool is_workload = finding.state == State::flags && finding.reasons.empty();
      if (own != nullptr && is_settled(finding) && !is_workload) {
        rest = own->low > 0
                   ? MovedMetric{whole.metric, rest.ratio / own->ratio, rest.low / own->high, rest.high / own->low}
                   : MovedMetric{whole.metric};
        stands = stands || ((own->ratio > 1) == (whole.ratio > 1) && !own->taken_back && finding.state != State::fixed);
      }
    }
    const bool remains = whole.ratio > 1 ? rest.ratio >= 1 + result.threshold && rest.low > 1
                                         : rest.ratio <= 1 - result.threshold && rest.high < 1;
    // Ratios from 0 or less do not multiply, so only a finding of the same two commits is sure to be all of it.
    const bool is_whole =
        result.base > 0 || std::ranges::any_of(between, [&](const Finding& finding) {
          return finding.base == ends.request.base.commit && finding.commit.hash == ends.request.head.commit;
        });
    // Each move of an exact metric between two measured commits is a finding of its own, so none can hide in a rest.
    const bool is_listed_whole =
        stats::threshold_for(whole.metric, 1) < 1 && former_path(ends, whole.metric) == whole.metric;
    if (!stands || (!is_listed_whole && (!is_whole || (remains && result.base > 0)))) {
      rests.push_back(remains && result.base > 0 ? rest : whole);
    }
  }
  return rests;
}

bool leaves_doubt(const Comparison& ends) {
  const auto is_open = [](const MetricResult& result) { return result.watched && result.verdict == Change::undecided; };
  const bool has_open = std::ranges::any_of(ends.metrics, is_open);
  return ends.failure || (ends.outcome == Change::undecided && !has_open) ||
         std::ranges::any_of(ends.metrics, [&](const MetricResult& result) {
           return is_open(result) && result.may_be(Change::slower);
         });
}

bool is_within_scatter(const MovedMetric& moved, double scatter) {
  return std::abs(std::log(moved.ratio)) < 3 * std::numbers::sqrt2 * scatter;
}

bool is_too_large_to_clear(const MovedMetric& moved, double threshold) {
  return std::abs(moved.ratio - 1) >= most_thresholds_excused * threshold;
}

std::vector<WrongResult> unaccounted_faults(const Comparison& ends, const std::vector<Finding>& between) {
  std::vector<WrongResult> faults = ends.wrong;
  std::erase_if(faults, [&](const WrongResult& fault) {
    return std::ranges::count(ends.base.failed_checks, fault.what) > 0 ||
           std::ranges::any_of(between, [&](const Finding& finding) {
             return (finding.state == State::wrong || finding.state == State::accepted) &&
                    move_in(finding, fault.metric) != nullptr;
           });
  });
  return faults;
}

std::vector<MovedMetric> left_over_by(const SearchResult& result, const Comparison& ends,
                                      const std::vector<Finding>& between) {
  if (std::vector<MovedMetric> rests = unfiled_ranges(result, between); !rests.empty()) {
    return rests;
  }
  const bool has_slowdown =
      std::ranges::any_of(between, [](const Finding& one) { return one.worse && one.state != State::fixed; });
  if (ends.workload_change) {
    return result.across ? unaccounted(*result.across, between) : std::vector<MovedMetric>();
  }
  return has_slowdown || result.verdict == BisectVerdict::no_change ? std::vector<MovedMetric>()
                                                                    : unaccounted(ends, between);
}

std::vector<MovedMetric> lost_in_rewrite(const Comparison& ends, const std::vector<Finding>& news) {
  const bool raises = std::ranges::any_of(news, [](const Finding& one) { return one.is_regression() && !one.raised; });
  return raises ? std::vector<MovedMetric>() : unaccounted(ends, {});
}

Room room_for(const Finding& rest, const Timeline& timeline, const std::vector<Finding>& stored) {
  const auto at_its_commit = [&](const auto& holds) {
    return std::ranges::any_of(stored,
                               [&](const Finding& one) { return one.commit.hash == rest.commit.hash && holds(one); });
  };
  if (!at_its_commit([&](const Finding& one) {
        return one.state == State::accepted || one.state == State::wrong ||
               (one.state == State::confirmed && timeline.is_worse(one));
      })) {
    return Room::free;
  }
  const bool is_there = at_its_commit(
      [&](const Finding& one) { return one.base == rest.base && one.is_examined() && one.moves_like(rest.metrics); });
  return is_there ? Room::on_record : Room::taken;
}

std::vector<Finding> undone_gains(const std::vector<Finding>& between, double threshold,
                                  const std::function<bool(const Hash& later, const Hash& earlier)>& undoes) {
  std::vector<Finding> undone;
  for (auto later = between.begin(); later != between.end(); ++later) {
    const auto is_undone = [&](const Finding& gain) {
      return !gain.worse && gain.state == State::confirmed &&
             std::ranges::all_of(later->metrics,
                                 [&](const MovedMetric& moved) {
                                   const MovedMetric* own = move_in(gain, moved.metric);
                                   // A gain in elapsed time is sized far less well than a kernel's.
                                   return own != nullptr &&
                                          (std::abs(own->ratio * moved.ratio - 1) < threshold / 2 ||
                                           (stats::is_elapsed(moved.metric) && own->low * moved.low <= 1 &&
                                            own->high * moved.high >= 1));
                                 }) &&
             undoes(later->commit.hash, gain.commit.hash);
    };
    const auto gain =
        later->worse && later->state == State::confirmed ? std::find_if(between.begin(), later, is_undone) : later;
    if (gain != later) {
      undone.push_back(*gain);
      undone.back().note = "undone by " + short_hash(later->commit.hash);
      undone.push_back(*later);
      undone.back().note = "undoes " + short_hash(gain->commit.hash);
    }
  }
  std::ranges::for_each(undone, [](Finding& finding) { finding.state = State::fixed; });
  return undone;
}

bool is_old_news(const Finding& finding, const std::vector<Finding>& earlier, double threshold, bool is_same_edit) {
  return std::ranges::all_of(finding.metrics, [&](const MovedMetric& moved) {
    double known = 1;
    for (const Finding& one : earlier) {
      const MovedMetric* own = move_in(one, moved.metric);
      known *= own != nullptr ? own->ratio : 1;
    }
    const double least = stats::threshold_for(moved.metric, threshold);
    // A fixed cost weighs more on a faster base.
    return is_same_edit ? std::abs(std::log(moved.ratio)) <= 1.25 * std::log(known) * (moved.ratio > 1 ? 1 : -1) + least
                        : std::abs(std::log(moved.ratio / known)) < least;
  });
}

bool still_holds(const std::vector<Hash>& line, const Finding& change, const std::vector<Finding>& stored,
                 double threshold) {
  const auto own = std::ranges::find(line, change.commit.hash);
  return own != line.end() && std::ranges::any_of(change.metrics, [&](const MovedMetric& moved) {
           double left = moved.ratio;
           for (const Finding& other : stored) {
             const MovedMetric* later = move_in(other, moved.metric);
             const bool is_of_the_code =
                 other.state == State::confirmed || other.state == State::accepted || other.state == State::fixed;
             if (later != nullptr && is_of_the_code &&
                 std::find(own + 1, line.end(), other.commit.hash) != line.end()) {
               left *= later->ratio;
             }
           }
           return (moved.ratio > 1 ? left - 1 : 1 - left) >= stats::threshold_for(moved.metric, threshold) / 2;
         });
}

double stored_scatter(const History& history, const std::vector<double>& paired, double threshold) {
  if (history.series.is_exact()) {
    return 0;
  }
  constexpr std::size_t fewest_points = 10;
  constexpr std::size_t most_points = 60;
  constexpr std::size_t fewest_pairs = 5;
  std::vector<Estimate> levels;
  const Point* newest = nullptr;
  std::int64_t last = -1;
  for (std::size_t n = history.points.size(); n-- > 0 && levels.size() < most_points && !history.metrics.empty();) {
    const Point& point = history.points[n];
    const RunSummary& value = history.metrics.front().values[n];
    if (!point.position || value.runs == 0 || value.disturbed || value.median <= 0 ||
        std::exchange(last, point.measurement) == point.measurement) {
      continue;
    }
    newest = newest != nullptr ? newest : &point;
    if (point.environment == newest->environment) {
      levels.push_back({std::log(value.median), std::pow((value.max - value.min) / value.median / 2, 2) / value.runs});
    }
  }
  std::ranges::reverse(levels);
  const double scatter = levels.size() < fewest_points ? 0 : scatter_of(levels, threshold / 6, 0);
  // Between builds that scatter, fewer than one pair in four lies as close as a third of that.
  const auto close =
      std::ranges::count_if(paired, [&](double ratio) { return std::abs(std::log(ratio)) < scatter / 3; });
  return paired.size() >= fewest_pairs && 2 * close >= std::ssize(paired) ? 0 : scatter;
}

}  // namespace cubisect::search
