#include "harness/investigate/explain.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/base/text.hpp"
#include "harness/investigate/compare.hpp"
#include "harness/investigate/guilty_hunks.hpp"
#include "harness/investigate/inner_commits.hpp"
#include "harness/investigate/inner_explanation.hpp"
#include "harness/investigate/record.hpp"
#include "harness/model/quantity.hpp"
#include "harness/search/guide.hpp"
#include "harness/search/lead.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::investigate {
namespace {

/// Null unless it is slower at the same work.
const MetricResult* slower_metric(const Comparison& comparison) {
  const MetricResult* lead = search::lead_of(comparison);
  const bool is_slower = lead != nullptr && lead->verdict == Change::slower;
  return is_slower && !comparison.failure && !comparison.workload_change ? lead : nullptr;
}

/// The gravest is the largest: a slowdown by its size, then what leaves one possible.
std::pair<double, bool> gravity_of(const Comparison& comparison) {
  const MetricResult* lead = slower_metric(comparison);
  return {lead != nullptr ? std::abs(std::log(std::abs(lead->ratio.value_or(HUGE_VAL)))) : 0,
          comparison.verdict != Verdict::same && comparison.verdict != Verdict::faster};
}

/// Explains one commit in one series.
class Explainer {
 public:
  Explainer(Experiment& experiment, const flags::Target& target, const Side& base, const Side& head,
            const ExplainRequest& request)
      : experiment_(experiment),
        request_(request),
        slowdown_{experiment.subject(target, base), experiment.subject(target, head)},
        search_(experiment.begin_search("explain", slowdown_.base, slowdown_.head)) {
    slowdown_.comparison = compared_with(slowdown_.base, request.criteria);
  }

  [[nodiscard]] const Comparison& comparison() const { return slowdown_.comparison; }

  /// What was measured of it is then no longer taken up.
  void close() {
    if (!comparison().cut_short) {
      db::finish_search(experiment_.store(), search_.id, std::time(nullptr));
    }
  }

  /// `inner` is the commit of a dependency that the two sides differ by, or none if nobody has looked for one.
  Explanation run(const Effort& before, const std::optional<InnerPath>& inner = {}) {
    const std::vector<search::Culprit> parts = inner ? std::vector<search::Culprit>() : parts_of_slowdown();
    if (const auto part = largest_inner_part(parts)) {
      close();
      ExplainRequest request = request_;
      request.criteria.watch = {part->change.metric};
      Explanation found =
          Explainer(experiment_, slowdown_.head.target, part->confirmation.base, part->confirmation.head, request)
              .run(before, part->inner);
      found.remarks.insert(found.remarks.end(), part->remarks.begin(), part->remarks.end());
      record(experiment_, slowdown_.head.target, slowdown_.base.side, slowdown_.head.side, found);
      return found;
    }
    inner_ = inner.value_or(InnerPath());
    const git::Repository& repository = experiment_.project().repository();
    const std::string& commit = slowdown_.head.side.commit;
    const bool is_worktree = repository.is_worktree(commit);
    explanation_ = {.series = comparison().series,
                    .base = slowdown_.base.side.commit,
                    .commit = commit,
                    .label = is_worktree ? std::string(git::worktree_revision) : short_hash(commit),
                    .subject = is_worktree ? "" : repository.info(commit).subject};
    if (slower_metric(comparison()) != nullptr) {
      explain_slowdown();
    } else {
      say_why_not();
      close();
    }
    for (const search::Culprit& part : parts) {
      explanation_.remarks.insert(explanation_.remarks.end(), part.remarks.begin(), part.remarks.end());
    }
    const Effort& after = experiment_.effort();
    explanation_.effort = {after.builds - before.builds, after.runs - before.runs, after.compiles - before.compiles};
    if (names_commit(inner_)) {
      speak_of_inner(experiment_.project(), slowdown_.head.side, inner_, explanation_);
    } else {
      record(experiment_, slowdown_.head.target, slowdown_.base.side, slowdown_.head.side, explanation_);
    }
    return explanation_;
  }

 private:
  std::vector<search::Culprit> parts_of_slowdown() {
    const MetricResult* lead = slower_metric(comparison());
    const Side& base = slowdown_.base.side;
    const Side& head = slowdown_.head.side;
    return lead == nullptr || request_.max_builds == 0 || !base.is_plain() || !head.is_plain()
               ? std::vector<search::Culprit>()
               : guilty_parts(experiment_, slowdown_.head.target, {.criteria = request_.criteria},
                              {.commit = head.commit, .parent = base.commit, .change = *lead}, search_);
  }

  Comparison compared_with(const Subject& base, const Criteria& criteria) {
    return compare(experiment_, base, slowdown_.head, {.criteria = criteria, .follows_renames = true}, search_);
  }

  void say_why_not() {
    const Verdict verdict = comparison().verdict;
    const bool is_not_slower = verdict == Verdict::same || verdict == Verdict::faster;
    explanation_.verdict = is_not_slower ? ExplainVerdict::no_change : ExplainVerdict::undecided;
    std::vector<std::string>& remarks = explanation_.remarks;
    if (comparison().failure) {
      remarks.push_back(comparison().why_failed() + ".");
    } else if (comparison().workload_change) {
      remarks.emplace_back("The two do different work, so a change is no regression; `cubisect compare` says how.");
    } else if (!comparison().unmatched.empty()) {
      remarks.push_back(fmt::format("No metric fits {}; `cubisect compare --all` lists them.",
                                    fmt::join(comparison().unmatched, ", ")));
    } else if (verdict == Verdict::undecided) {
      remarks.emplace_back(
          "A higher --max-runs or --max-time, a wider --threshold or a quieter machine may settle it.");
    }
    note_wrong_results();
  }

  void note_wrong_results() {
    for (const WrongResult& check : comparison().wrong) {
      explanation_.remarks.push_back(fmt::format("{} gives a wrong result: {}.", explanation_.label, check.what));
    }
  }

  void note_other_kernels(const MetricResult& lead) {
    std::set<std::string> gone;
    std::set<std::string> slower;
    for (const MetricResult& result : comparison().metrics) {
      const auto kernel = result.watched ? probes::kernel_of(result.metric) : std::nullopt;
      if (kernel && kernel != probes::kernel_of(lead.metric) && result.verdict == Change::slower) {
        slower.insert(*kernel);
      } else if (kernel && result.verdict == Change::removed) {
        gone.insert(*kernel);
      }
    }
    if (!gone.empty()) {
      explanation_.remarks.push_back(
          fmt::format("It no longer launches {}. If these hunks took over that work, they are not to blame for its "
                      "time, and undoing them alone drops it.",
                      fmt::join(gone, ", ")));
    }
    if (!slower.empty()) {
      explanation_.remarks.push_back(
          fmt::format("Also slower: {}. `--kernel NAME` explains each.", fmt::join(slower, ", ")));
    }
  }

  /// Hunks are tried under the culprit's flags, so the base must be measured under those too.
  /// False if it is then as slow.
  bool take_culprits_flags() {
    const Side& head = slowdown_.head.side;
    if (slowdown_.base.measurement.key == slowdown_.head.measurement.key) {
      return true;
    }
    const Subject alike =
        experiment_.subject(slowdown_.head.target, {slowdown_.base.side.commit, head.plan_commit, head.settings});
    Criteria criteria = request_.criteria;
    criteria.watch = {slowdown_.change.metric};
    Comparison again = compared_with(alike, criteria);
    if (const MetricResult* rest = slower_metric(again)) {
      explanation_.remarks.push_back(fmt::format(
          "The two sides' flags differ. Under the same flags the change is {}, and hunks are judged by that.",
          change(rest->ratio.value_or(1))));
      slowdown_.base = alike;
      slowdown_.change = *rest;
      slowdown_.comparison = std::move(again);
      return true;
    }
    // A base that cannot take the new flags needs some of the hunks for them, which trials will find.
    return again.verdict != Verdict::same && again.verdict != Verdict::faster;
  }

  void explain_slowdown() {
    const MetricResult& lead = slowdown_.change = *slower_metric(comparison());
    explanation_.metric = lead.metric;
    explanation_.unit = lead.unit;
    explanation_.before = *lead.base;
    explanation_.after = *lead.head;
    explanation_.ratio = lead.ratio;
    explanation_.interval = lead.interval;
    explanation_.reasons = comparison().reasons;
    note_wrong_results();
    note_other_kernels(lead);
    if (const std::string kernel = search::kernel_behind(comparison(), lead, Change::slower); !kernel.empty()) {
      KernelSought sought{.names = {kernel}, .architecture = search::architecture_of(lead.metric)};
      for (const auto& [former, name] : comparison().renamed) {
        sought.names.insert(sought.names.end(), name == kernel ? 1 : 0, former);
      }
      slowdown_.kernel = experiment_.as_launched(slowdown_.base, slowdown_.head, std::move(sought));
    }
    const git::SplitDiff diff = hunks_between(experiment_.project(), slowdown_.base.side, slowdown_.head.side, inner_);
    slowdown_.hunks = diff.hunks();
    explanation_.all_hunks = static_cast<int>(diff.hunks().size());
    add_closeups(experiment_, slowdown_, explanation_);

    explanation_.verdict = ExplainVerdict::partial;
    if (request_.max_builds == 0) {
      close();
    } else if (diff.hunks().empty() && slowdown_.base.measurement.key == slowdown_.head.measurement.key) {
      explanation_.verdict = ExplainVerdict::undecided;
      explanation_.remarks.emplace_back("The two have the same files and flags, so no hunk can be at fault.");
      close();
    } else if (diff.hunks().empty() || !take_culprits_flags()) {
      explanation_.verdict = ExplainVerdict::flags;
      explanation_.remarks.emplace_back(
          "No hunk is at fault: under the same flags the two are as fast. `cubisect flags show` names the rules.");
      close();
    } else {
      add_guilty_hunks(experiment_, slowdown_, diff, search_, request_.max_builds, explanation_);
    }
  }

  Experiment& experiment_;
  const ExplainRequest& request_;
  Slowdown slowdown_;
  db::Search search_;
  InnerPath inner_;
  Explanation explanation_;
};

/// A slowdown that another command has found.
struct FoundSlower {
  Series series;
  Side base;
  Side head;
  std::string metric;
  std::optional<std::string> merge;          ///< That brought it in, and that its finding is filed under.
  const search::Culprit* culprit = nullptr;  ///< Where a bisect found it.
};

std::vector<FoundSlower> culprits_of(const search::BisectionReport& found) {
  std::vector<FoundSlower> slower;
  for (const search::SeriesBisection& one : found.series) {
    for (const search::Culprit& culprit : one.result.culprits) {
      if (culprit.failure.empty()) {
        slower.push_back(
            {one.series, {culprit.parent}, {culprit.commit}, culprit.change.metric, culprit.merge, &culprit});
      }
    }
  }
  return slower;
}

std::vector<Explanation> explain_each(Experiment& experiment, const std::vector<FoundSlower>& found,
                                      ExplainRequest request) {
  std::vector<Explanation> explanations;
  std::set<std::string> explained;
  for (const FoundSlower& one : found) {
    const Project& project = experiment.project();
    flags::Settings settings = one.head.settings;
    settings.merge(project.settings());
    const auto targets =
        flags::select_targets(project.recipe(), project.options().benchmarks, project.options().variants, settings);
    const auto target = std::ranges::find(targets, one.series,
                                          [&](const auto& any) { return experiment.series(any, one.head.settings); });
    const bool is_inner = one.culprit != nullptr && names_commit(one.culprit->inner);
    if (target == targets.end() ||
        !explained.insert(is_inner ? one.culprit->inner.back().commit : one.head.commit).second) {
      continue;
    }
    if (experiment.deadline().passed() || project.repository().is_worktree(one.base.commit)) {
      experiment.progress().note(fmt::format(
          "{} is not explained, as {}", short_hash(one.head.commit),
          experiment.deadline().passed() ? "the time ran out; `cubisect explain` does it" : "its base is no commit"));
      continue;
    }
    request.criteria.watch = {one.metric};
    const Effort before = experiment.effort();
    const Request sides = is_inner ? one.culprit->confirmation : Request{one.base, one.head};
    explanations.push_back(Explainer(experiment, *target, sides.base, sides.head, request)
                               .run(before, one.culprit != nullptr ? std::optional(one.culprit->inner) : std::nullopt));
    if (is_inner) {
      record(experiment, *target, one.base, one.head, explanations.back());
    }
    if (one.merge) {
      record(experiment, *target, {project.commit_record(*one.merge).parents.front()}, {*one.merge},
             explanations.back());
    }
  }
  experiment.store_failures();
  return explanations;
}

}  // namespace

Explanation explain_commit(Experiment& experiment, const Side& base, const Side& head, const ExplainRequest& request) {
  const std::vector<flags::Target> targets = experiment.project().targets();
  // A fault in the recipe shows here, before anything is written.
  std::ignore = experiment.subject(targets.front(), head);
  experiment.project().require_pins({base.commit, head.commit});
  experiment.extend_line(db::LineEnd::offered);
  std::vector<Explainer> all;
  for (const flags::Target& target : targets) {
    record(experiment, target, all.emplace_back(experiment, target, base, head, request).comparison());
  }
  Explainer& gravest = *std::ranges::max_element(all, {}, [](const auto& one) { return gravity_of(one.comparison()); });
  Explanation explanation = gravest.run({});
  for (Explainer& other : all) {
    if (&other == &gravest) {
      continue;
    }
    other.close();
    if (slower_metric(other.comparison()) != nullptr) {
      explanation.remarks.push_back(fmt::format("{} is slower too; choose it with --benchmark and --variant.",
                                                other.comparison().series.label()));
    }
  }
  experiment.store_failures();
  return explanation;
}

std::vector<Explanation> explain_all(Experiment& experiment, const ComparisonReport& found,
                                     const ExplainRequest& request) {
  std::vector<Comparison> series = found.series;
  std::ranges::stable_sort(series, std::greater{}, gravity_of);
  std::vector<FoundSlower> slower;
  for (const Comparison& one : series) {
    if (const MetricResult* lead = slower_metric(one)) {
      slower.push_back({one.series, one.request.base, one.request.head, lead->metric});
    }
  }
  return explain_each(experiment, slower, request);
}

std::vector<Explanation> explain_all(Experiment& experiment, const search::BisectionReport& found,
                                     const ExplainRequest& request) {
  return explain_each(experiment, culprits_of(found), request);
}

std::vector<Explanation> explain_all(Experiment& experiment, const search::NightlyReport& found,
                                     const ExplainRequest& request) {
  std::vector<FoundSlower> slower;
  for (const Finding& finding : found.regressions) {
    const std::size_t before = slower.size();
    for (const search::BisectionReport& bisection : found.bisections) {
      std::ranges::copy_if(culprits_of(bisection), std::back_inserter(slower), [&](const FoundSlower& culprit) {
        return culprit.series == finding.series && culprit.merge.value_or(culprit.head.commit) == finding.commit.hash;
      });
    }
    if (slower.size() == before) {
      slower.push_back({finding.series, {finding.base}, {finding.commit.hash}, finding.metrics.front().metric});
    }
  }
  return explain_each(experiment, slower, request);
}

}  // namespace cubisect::investigate
