#include "harness/investigate/hunk_trials.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "harness/base/text.hpp"
#include "harness/stats/estimate.hpp"

namespace cubisect::investigate {
namespace {

using narrow::HunkTrial;

/// No smaller share of a slowdown is worth a build.
constexpr double least_share = 0.1;
/// The standard errors on each side of a level that it may be off by.
constexpr double errors = 2.5;

/// How many it takes to know a level to within this standard error. With three, one wild run cannot pass unseen.
int pairs_for(double error, const Noise& noise) {
  constexpr double fewest = 3;
  constexpr double most = 20;
  return static_cast<int>(std::clamp(std::ceil(noise.variance / (error * error)), fewest, most));
}

double size_of(const MetricResult& change) {
  return std::abs(change.ratio.value_or(0) > 0 ? *change.head * (1 - 1 / *change.ratio) : *change.head - *change.base);
}

}  // namespace

HunkTrials::HunkTrials(Experiment& experiment, const Slowdown& slowdown, const git::SplitDiff& diff,
                       const db::Search& search, int max_builds)
    : experiment_(experiment),
      slowdown_(slowdown),
      diff_(diff),
      search_(search),
      builds_before_(experiment.effort().builds),
      max_builds_(max_builds),
      size_(size_of(slowdown.change)) {
  experiment.executor().keep({slowdown.base.build.content_key, slowdown.head.build.content_key});
}

double HunkTrials::least_rise() const {
  return std::clamp(slowdown_.change.threshold * std::abs(*slowdown_.change.base) / size_, least_share, 0.4);
}

Side HunkTrials::side_of(const narrow::HunkSet& kept) const {
  std::vector<bool> hunks(diff_.hunks().size(), true);
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    std::ranges::for_each(parts_[part], [&](std::size_t hunk) { hunks[hunk] = kept[part]; });
  }
  if (std::ranges::count(hunks, true) == 0) {
    return slowdown_.base.side;
  }
  Side side = slowdown_.head.side;
  if (std::ranges::count(hunks, false) > 0) {
    side.patch = diff_.edits(hunks);
    side.commit = git::commit_edits(experiment_.project().repository(), side.patch);
  }
  return side;
}

std::vector<std::string> HunkTrials::kernel_inputs() {
  if (slowdown_.kernel.names.empty() || diff_.hunks().size() < 2) {
    return {};
  }
  experiment_.progress().stage("looking for the files that " + slowdown_.kernel.names.front() + " is compiled from");
  Inspection found = experiment_.compile({slowdown_.base, slowdown_.head}, slowdown_.kernel);
  if (!found.remark.empty()) {
    experiment_.progress().note(
        fmt::format("the compiler cannot guide the search for {}: {}", slowdown_.kernel.names.front(), found.remark));
  }
  return !found.codes.empty() && found.codes.front() != found.codes.back() ? std::move(found.inputs)
                                                                           : std::vector<std::string>();
}

std::vector<std::string> HunkTrials::compile(const std::vector<narrow::HunkSet>& sets) {
  std::vector<Subject> sides{slowdown_.base};
  std::vector<std::size_t> places;
  for (const narrow::HunkSet& kept : sets) {
    const Side side = side_of(kept);
    if (!side.patch.onto.empty()) {
      sides.push_back(experiment_.subject(slowdown_.head.target, side));
    }
    places.push_back(side == slowdown_.base.side ? 0 : side.patch.onto.empty() ? SIZE_MAX : sides.size() - 1);
  }
  sides.push_back(slowdown_.head);
  experiment_.progress().stage(fmt::format("compiling {} with some hunks undone, after {}",
                                           slowdown_.kernel.names.front(),
                                           counted(experiment_.effort().compiles, "compile")));
  const std::vector<std::string> found = experiment_.compile(sides, slowdown_.kernel).codes;
  std::vector<std::string> codes;
  for (std::size_t n = 0; n < places.size() && !found.empty(); ++n) {
    codes.push_back(found[std::min(places[n], found.size() - 1)]);
  }
  return codes;
}

Request HunkTrials::request_for(const Side& side, Goal goal) const {
  const MetricResult& change = slowdown_.change;
  // The culprit's changes are logarithms, unless it rose from nothing.
  const double per_share = change.ratio ? *change.head / size_ : 1;
  return {.base = slowdown_.head.side,
          .head = side,
          .criteria = {{change.metric}, least_share, slowdown_.comparison.request.criteria.max_runs},
          .round = goal == Goal::place ? 1 : 2,
          .goal = goal,
          .noise = {change.summary.noise.variance * per_share * per_share, change.summary.noise.freedom},
          .scale = size_,
          // Where rare slow runs decide, `head` is a mean, which a later median cannot be set against.
          .scaled_base = change.slow.decide || *change.base <= 0 ? 0 : *change.head,
          .aliases = slowdown_.comparison.renamed};
}

std::optional<Comparison> HunkTrials::run(const Request& request, int max_builds) {
  const int builds = experiment_.effort().builds - builds_before_;
  const bool takes_build = !request.head.patch.onto.empty();
  if ((takes_build && builds >= max_builds) || experiment_.deadline().passed()) {
    return std::nullopt;
  }
  experiment_.progress().stage(fmt::format("{}: {} with some hunks undone, after {}",
                                           slowdown_.comparison.series.label(), short_hash(request.base.commit),
                                           counted(builds, "build")));
  const flags::Target& target = slowdown_.head.target;
  Comparison comparison = experiment_.pair(experiment_.subject(target, request.base),
                                           experiment_.subject(target, request.head), request, search_, true);
  const bool culprit_failed = comparison.failure && comparison.failure->side == Turn::base;
  return comparison.cut_short || culprit_failed ? std::nullopt : std::optional(std::move(comparison));
}

narrow::HunkSet HunkTrials::named_in(const std::string& log) const {
  std::string errors;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    errors += line.find("error") != std::string::npos || line.find("undefined") != std::string::npos ? line + '\n' : "";
  }
  narrow::HunkSet named;
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    named[part] = std::ranges::any_of(parts_[part], [&](std::size_t hunk) {
      return errors.find(std::filesystem::path(diff_.hunks()[hunk].file).filename()) != std::string::npos;
    });
  }
  return named;
}

HunkTrial HunkTrials::trial_of(const Comparison& comparison) const {
  const MetricResult* result = comparison.find(slowdown_.change.metric);
  if (comparison.failure) {
    return {.status = HunkTrial::TrialEnd::unusable, .named = named_in(comparison.failure->log_tail)};
  }
  if (comparison.workload_change || result == nullptr || !result->base || !result->head) {
    return {HunkTrial::TrialEnd::unusable};
  }
  if (comparison.series.is_exact()) {
    return {HunkTrial::TrialEnd::measured, {1 + (*result->head - *result->base) / size_, 0}};
  }
  if (result->changes.empty()) {
    return {HunkTrial::TrialEnd::unusable};
  }
  // Rare slow runs move the mean, and not the centre.
  const auto& changes = result->changes;
  Estimate change = stats::given(result->summary, comparison.request.noise).estimate();
  if (slowdown_.change.slow.decide) {
    change.value = std::accumulate(changes.begin(), changes.end(), 0.0) / static_cast<double>(changes.size());
  }
  return {HunkTrial::TrialEnd::measured, {1 + change.value, change.variance}};
}

HunkTrial HunkTrials::place(const narrow::HunkSet& kept, const Alternatives& levels) {
  constexpr double between_builds = 0.05 * 0.05;
  constexpr int builds_for_the_patch = 2;
  const auto against_culprit = [](const Estimate& level) {
    return Estimate{level.value - 1, level.variance + between_builds};
  };
  Request request = request_for(side_of(kept), Goal::place);
  constexpr double errors_between_levels = 10;
  const double distance = std::max(std::abs(levels.one.value - levels.other.value), least_rise());
  request.min_pairs = pairs_for(distance / errors_between_levels, request.noise);
  request.alternatives = {against_culprit(levels.one), against_culprit(levels.other)};
  const auto comparison = run(request, max_builds_ - std::min(builds_for_the_patch, max_builds_ / 2));
  if (!comparison) {
    return {};
  }
  // Half a change may compute nonsense, at any speed. Where the commit itself changes the results, that cannot be told.
  const bool is_nonsense = !comparison->wrong.empty() && slowdown_.comparison.wrong.empty() &&
                           slowdown_.comparison.base.failed_checks.empty();
  return is_nonsense ? HunkTrial{HunkTrial::TrialEnd::unusable} : trial_of(*comparison);
}

Recovery HunkTrials::recovery_in(const Comparison& comparison, const narrow::Slowness& level) const {
  const flags::Checks& checks = slowdown_.head.build.plan.benchmark.checks;
  Recovery recovery{
      .share = 1 - level.value,
      .has_checks = !checks.metrics.empty() || !checks.must_appear.empty() || !checks.must_not_appear.empty()};
  if (!comparison.series.is_exact()) {
    // The slowdown that it is a share of was measured too.
    const double of_size = comparison.request.noise.variance / static_cast<double>(slowdown_.change.summary.pairs);
    const double reach = errors * std::sqrt(level.variance + recovery.share * recovery.share * of_size);
    recovery.interval = {recovery.share - reach, recovery.share + reach};
  }
  std::ranges::transform(comparison.wrong, std::back_inserter(recovery.failed_checks), &WrongResult::what);
  return recovery;
}

HunkTrial HunkTrials::prove(const narrow::HunkSet& kept) {
  Request request = request_for(side_of(kept), Goal::confirm);
  // What is left of the slowdown must show, as there may be a second culprit.
  request.min_pairs = std::max(request.min_pairs, pairs_for(least_rise() / errors, request.noise));
  const auto comparison = run(request, max_builds_);
  const HunkTrial trial = comparison ? trial_of(*comparison) : HunkTrial{};
  if (trial.status == HunkTrial::TrialEnd::measured) {
    recoveries_[comparison->request.head.commit] = recovery_in(*comparison, trial.level);
  }
  return trial;
}

}  // namespace cubisect::investigate
