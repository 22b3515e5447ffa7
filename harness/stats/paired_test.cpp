#include "harness/stats/paired_test.hpp"

#include <xxhash.h>

#include <algorithm>

#include "harness/stats/elapsed.hpp"
#include "harness/stats/exact.hpp"
#include "harness/stats/former_gaps.hpp"
#include "harness/stats/noisy_metrics.hpp"
#include "harness/stats/renames.hpp"
#include "harness/stats/same_work.hpp"
#include "harness/stats/watch.hpp"
#include "probes/units.hpp"

namespace cubisect::stats {
namespace {

constexpr int fewest_pairs = 3;
/// Enough to bear out timed runs that agree, since those have shown the noise.
constexpr std::size_t fewest_untraced_pairs = 2;
/// A disturbed machine tends to have two speeds, and then a few pairs can agree by luck.
constexpr int extra_pairs_if_disturbed = 2;

}  // namespace

PairedTest::PairedTest(Request request) : request_(std::move(request)), key_(request_.key()) {}

std::optional<Turn> PairedTest::next() const {
  if (!pass_ || runs_ / 2 >= request_.criteria.max_runs / 2) {
    return std::nullopt;
  }
  return turn_of(runs_);
}

/// Each four runs are ABBA or BAAB, which cancels a steady drift; the draw keeps any rhythm from favouring a side.
Turn PairedTest::turn_of(int run) const {
  const bool base_outside = (XXH3_64bits_withSeed(key_.data(), key_.size(), run / 4) & 1U) == 0;
  const bool outside = run % 4 == 0 || run % 4 == 3;
  return outside == base_outside ? Turn::base : Turn::head;
}

void PairedTest::record(const probes::Metrics& metrics, bool disturbed, Pass pass) {
  const bool completes_pair = mid_pair();
  const Turn turn = turn_of(runs_++);
  if (!completes_pair) {
    waiting_ = metrics;
    waiting_disturbed_ = disturbed;
    return;
  }
  disturbed_runs_ += static_cast<int>(disturbed) + static_cast<int>(waiting_disturbed_);
  probes::Metrics second = metrics;
  probes::Metrics& base = turn == Turn::base ? second : waiting_;
  probes::Metrics& head = turn == Turn::base ? waiting_ : second;
  if (pass == Pass::untraced) {
    ++untraced_pairs_;
    untraced_failed_ = untraced_failed_ || base.empty() || head.empty();
  } else {
    ++timed_pairs_;
    if (request_.follows_renames || is_exact(metrics)) {
      follow_renames(request_, base, head, renamed_);
    }
    fill_steady_figures(base, head);
  }
  add_pair(base, head);
  if (untraced_failed_) {
    std::erase_if(samples_, [](const auto& entry) { return is_untraced(entry.first); });
  }
  pass_ = is_exact(metrics) ? std::nullopt : pass_after_pair();
}

/// A run has a kernel's steady figures, such as `steady_time`, only where they differ from its plain ones.
void PairedTest::fill_steady_figures(probes::Metrics& base, probes::Metrics& head) {
  constexpr std::string_view mark = "/steady_";
  const auto plain = [&](std::string path) { return path.replace(path.rfind('/'), mark.size(), "/"); };
  const auto notice = [&](const std::string& path) {
    if (path.starts_with("kernel/") && path.rfind(mark) == path.rfind('/') && steady_figures_.insert(path).second &&
        samples_.contains(plain(path))) {
      samples_[path] = samples_[plain(path)];
    }
  };
  std::ranges::for_each(request_.criteria.watch, notice);
  for (const probes::Metrics* run : {&base, &head}) {
    std::ranges::for_each(*run, notice, &probes::Metrics::value_type::first);
  }
  for (probes::Metrics* run : {&base, &head}) {
    for (const std::string& path : steady_figures_) {
      if (const auto whole = run->find(plain(path)); whole != run->end()) {
        run->try_emplace(path, whole->second);
      }
    }
  }
}

void PairedTest::add_pair(const probes::Metrics& base, const probes::Metrics& head) {
  const auto samples_of = [&](const std::string& path, const probes::Metric& metric) -> Samples& {
    return samples_.try_emplace(path, Samples{metric.unit, metric.better}).first->second;
  };
  // Stored runs are in their series' unit, and new ones in the unit that was printed.
  const auto value_of = [&](const std::string& path, const probes::Metric& metric) {
    return probes::value_in(metric, samples_of(path, metric).unit).value_or(metric.value);
  };
  for (const auto& [path, metric] : base) {
    samples_of(path, metric).base.push_back(value_of(path, metric));
  }
  for (const auto& [path, metric] : head) {
    Samples& samples = samples_of(path, metric);
    samples.head.push_back(value_of(path, metric));
    if (const auto partner = base.find(path); partner != base.end()) {
      samples.pairs.emplace_back(samples.base.back(), samples.head.back());
    }
  }
}

std::size_t PairedTest::pairs_for_verdict() const {
  const int wanted = request_.min_pairs + (disturbed_runs_ > 0 ? extra_pairs_if_disturbed : 0);
  return std::max(fewest_pairs, std::min(wanted, request_.criteria.max_runs / 2));
}

MetricResult PairedTest::timed_twin(const Comparison& comparison, const MetricResult& result) const {
  const MetricResult* traced =
      comparison.find(result.metric.starts_with("untraced/span") ? "gpu/span" : "process/wall");
  if (traced == nullptr || !is_untraced(result.metric)) {
    return {};
  }
  MetricResult judged = *traced;
  judged.changes.clear();
  judged.threshold = result.threshold;
  judge(judged, samples_.at(traced->metric).pairs, {pairs_for_verdict()});
  return judged;
}

/// A few untraced pairs borrow the noise of the timed ones, unless three or more show thrice its scatter.
Noise PairedTest::prior_for(const MetricResult& result, const MetricResult& timed) const {
  const std::size_t pairs = result.changes.size();
  const bool scatters_more = pairs > 2 && result.summary.noise.variance > 9 * timed.summary.noise.variance;
  return pairs >= pairs_for_verdict() || scatters_more ? Noise{} : timed.summary.noise;
}

bool PairedTest::needs_more(const Comparison& comparison, const MetricResult& result) const {
  if (!result.watched || !result.only_if_clear) {
    return result.watched && !concluded(result, request_);
  }
  const MetricResult timed = timed_twin(comparison, result);
  return !has_had_enough(result, timed, prior_for(result, timed));
}

/// Timed runs come first. Then, where the probe may have distorted the elapsed time, untraced runs decide that.
std::optional<Pass> PairedTest::pass_after_pair() {
  const std::vector<std::string>& watch = request_.criteria.watch;
  const bool is_verdict = request_.goal == Goal::detect || request_.goal == Goal::confirm;
  const std::size_t least = is_verdict ? pairs_for_verdict() : request_.min_pairs;
  const auto named_untraced = std::ranges::count_if(watch, is_untraced);
  // Even then, timed runs check the results and give the reasons.
  const bool only_untraced = named_untraced > 0 && named_untraced == std::ssize(watch);
  if (timed_pairs_ < (!only_untraced ? least : is_verdict ? fewest_pairs : 1)) {
    return Pass::timed;
  }
  const Comparison now = request_.goal == Goal::sample ? Comparison{} : judged(false);
  const auto any_needs_more = [&](const auto& is_of_kind) {
    return std::ranges::any_of(now.metrics,
                               [&](const MetricResult& one) { return is_of_kind(one) && needs_more(now, one); });
  };
  if (any_needs_more([](const MetricResult& one) { return !one.only_if_clear && !is_untraced(one.metric); }) ||
      ((request_.goal == Goal::confirm || (is_verdict && watch.empty())) && may_yet_fill_gaps(now))) {
    return Pass::timed;
  }
  if (least_untraced_pairs_ == 0) {
    const Distortion distortion = watch.empty() ? distortion_of(now) : Distortion::none;
    least_untraced_pairs_ = named_untraced > 0 || distortion == Distortion::unlike ? least
                            : distortion == Distortion::alike                      ? fewest_untraced_pairs
                                                                                   : 0;
  }
  if (!untraced_failed_ && (untraced_pairs_ < least_untraced_pairs_ ||
                            any_needs_more([](const MetricResult& one) { return is_untraced(one.metric); }))) {
    return Pass::untraced;
  }
  return any_needs_more([](const MetricResult& one) { return one.only_if_clear; }) ? std::optional(Pass::timed)
                                                                                   : std::nullopt;
}

Comparison PairedTest::judged(bool unwatched_too) const {
  Comparison comparison{
      .request = request_, .renamed = renamed_, .runs = runs_ - runs_ % 2, .disturbed_runs = disturbed_runs_};
  comparison.metrics.reserve(samples_.size());
  for (const auto& [path, samples] : samples_) {
    comparison.metrics.push_back(samples.medians(path));
    const std::size_t pairs = std::max<std::size_t>(1, is_untraced(path) ? untraced_pairs_ : timed_pairs_);
    comparison.metrics.back().is_sporadic = samples.base.size() % pairs != 0 || samples.head.size() % pairs != 0;
  }
  mark_watched(comparison, Sampling::paired);

  const auto watched = std::ranges::count_if(comparison.metrics, &MetricResult::watched);
  const Standard for_watched{pairs_for_verdict(), static_cast<std::size_t>(watched), request_.noise, request_.scale,
                             request_.scaled_base};
  const Standard for_others{pairs_for_verdict(), samples_.size()};
  auto result = comparison.metrics.begin();
  for (const auto& [path, samples] : samples_) {
    if (result->watched || unwatched_too || tells_of_gaps(path)) {
      judge(*result, samples.pairs, result->watched ? for_watched : for_others);
    }
    ++result;
  }
  if (request_.criteria.watch.empty()) {
    drop_parts_of_moved_kernels(comparison);
    if (request_.excuses_kernels) {
      drop_times_in_former_gaps(comparison);
    }
    drop_explained_elapsed(comparison);
  }
  return comparison;
}

Comparison PairedTest::result() const {
  Comparison comparison = judged(true);
  for (MetricResult& result : comparison.metrics) {
    if (result.only_if_clear && result.watched) {
      conclude_if_unclear(result, prior_for(result, timed_twin(comparison, result)));
    }
  }
  drop_level_wall(comparison);
  if (request_.criteria.watch.empty()) {
    doubt_unclear_pace(comparison);
  }
  comparison.is_distorted = least_untraced_pairs_ > 0 && comparison.find("untraced/span") == nullptr;
  comparison.outcome = outcome_of(comparison);
  return comparison;
}

}  // namespace cubisect::stats
