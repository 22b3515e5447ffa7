#include "harness/investigate/compare.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/base/secrets.hpp"
#include "harness/base/text.hpp"
#include "harness/experiment/experiment.hpp"
#include "harness/explain/reasons.hpp"
#include "harness/investigate/evidence.hpp"
#include "harness/investigate/record.hpp"
#include "harness/search/judge.hpp"
#include "harness/search/lead.hpp"

namespace cubisect::investigate {
namespace {

std::vector<Subject> subjects(Experiment& experiment, const Side& side) {
  const Project& project = experiment.project();
  flags::Settings settings = side.settings;
  settings.merge(project.settings());
  flags::check_settings(project.recipe(), settings);
  std::vector<Subject> all;
  for (const flags::Target& target :
       flags::select_targets(project.recipe(), project.options().benchmarks, project.options().variants, settings)) {
    all.push_back(experiment.subject(target, side));
  }
  return all;
}

std::string label(const git::Repository& repository, const Side& side) {
  std::string text =
      repository.is_worktree(side.commit) ? std::string(git::worktree_revision) : short_hash(side.commit);
  for (const auto& [name, value] : side.settings) {
    text += fmt::format(" {}={}", name, without_secrets(value));
  }
  return text;
}

std::vector<std::string> remarks_on(const Subject& base, const Subject& head) {
  std::vector<std::string> remarks;
  for (const Reason& reason : explain::flag_reasons(base.build.plan, head.build.plan)) {
    remarks.push_back(fmt::format(
        "Their flags differ: only the base has [{}], and only the head [{}]. `cubisect flags show` names the rules.",
        std::get<std::string>(reason.before), std::get<std::string>(reason.after)));
  }
  if (base.side.commit != head.side.commit && base.build.content_key == head.build.content_key) {
    remarks.emplace_back("They are equal under the recipe's `paths`, so the same files were built for both.");
  }
  return remarks;
}

/// One run a side gives no interval, so these rows only explain.
void add_counters(Comparison& comparison, const probes::Metrics& base, const probes::Metrics& head) {
  for (const auto& [path, after] : head) {
    if (const auto before = base.find(path); before != base.end() && before->second.value > 0) {
      comparison.metrics.push_back({.metric = path,
                                    .unit = after.unit,
                                    .base = before->second.value,
                                    .head = after.value,
                                    .ratio = after.value / before->second.value});
    }
  }
  std::ranges::sort(comparison.metrics, {}, &MetricResult::metric);
}

}  // namespace

Comparison compare(Experiment& experiment, const Subject& base, const Subject& head, Request request) {
  const db::Search record = experiment.begin_search("compare", base, head);
  Comparison result = compare(experiment, base, head, std::move(request), record);
  if (!result.cut_short) {
    db::finish_search(experiment.store(), record.id, std::time(nullptr));
  }
  return result;
}

Comparison compare(Experiment& experiment, const Subject& base, const Subject& head, Request request,
                   const db::Search& search) {
  request.base = base.side;
  request.head = head.side;
  request.criteria = request.criteria.or_watching(head.build.plan.benchmark.watch);
  experiment.progress().expect(2, 2 * request.min_pairs);
  experiment.progress().stage(fmt::format("{}: comparing {} with {}", head.measurement.series.label(),
                                          short_hash(head.side.commit), short_hash(base.side.commit)));
  Comparison result = experiment.pair(base, head, request, search, false);
  if (result.failure) {
    return result;
  }
  search::require_checked_metrics(result.base, result.head);
  result.remarks = remarks_on(experiment.subject(base.target, base.side), experiment.subject(head.target, head.side));
  for (const std::string& check : result.base.failed_checks) {
    experiment.progress().note("warning: the base gives a wrong result: " + check);
  }
  const CounterReadings counters = result.cut_short ? CounterReadings{} : read_counters(experiment, base, head);
  add_counters(result, counters.base, counters.head);
  if (const MetricResult* lead = search::lead_of(result)) {
    const auto reasons =
        gather_reasons(experiment, base, head, result.id, search::metrics_to_explain(result, *lead), counters);
    result.reasons = reasons.front();
    result.further_reasons.assign(reasons.begin() + 1, reasons.end());
  }
  return result;
}

ComparisonReport compare(Experiment& experiment, const Request& request) {
  experiment.project().require_pins({request.base.commit, request.head.commit});
  const auto bases = subjects(experiment, request.base);
  const auto heads = subjects(experiment, request.head);
  if (bases.size() != heads.size()) {
    throw Error("--base-set and --head-set leave the two sides with different variants",
                "give a variable of the matrix to both of them, or to neither");
  }
  const git::Repository& repository = experiment.project().repository();
  ComparisonReport report{.base = request.base.commit,
                          .head = request.head.commit,
                          .base_label = label(repository, request.base),
                          .head_label = label(repository, request.head)};
  experiment.extend_line(db::LineEnd::offered);
  for (std::size_t n = 0; n < heads.size(); ++n) {
    report.series.push_back(compare(experiment, bases[n], heads[n], request));
    record(experiment, heads[n].target, report.series.back());
  }
  experiment.store_failures();
  report.verdict = search::gravest(report.series);
  report.effort = experiment.effort();
  return report;
}

}  // namespace cubisect::investigate
