#include "harness/investigate/record.hpp"

#include <algorithm>
#include <ctime>

#include "db/explanations.hpp"
#include "db/measurements.hpp"
#include "harness/results/findings.hpp"
#include "harness/results/rewrites.hpp"
#include "harness/search/by_hand.hpp"
#include "harness/search/confirm.hpp"
#include "harness/search/cut_short.hpp"
#include "harness/stats/excuses.hpp"

namespace cubisect::investigate {
namespace {

void adopt_results(Experiment& experiment, const flags::Target& target, const Finding& finding) {
  for (const std::string& commit : {finding.base, finding.commit.hash}) {
    if (const Subject subject = experiment.subject(target, {commit}); !subject.build.plan.skip) {
      db::adopt_stored(experiment.store(), subject.measurement);
    }
  }
}

std::string save(Experiment& experiment, Finding finding, double threshold) {
  if (finding.state == State::confirmed) {
    results::carry_over(experiment.project(), experiment.stored(),
                        results::findings_of(experiment.stored(), finding.series), threshold, finding);
  }
  finding.patch_id = finding.state == State::dismissed ? "" : results::patch_id_of(experiment.project(), finding);
  return db::save_finding(experiment.store(), finding);
}

Finding found_by_hand(Experiment& experiment, const flags::Target& target) {
  return {.series = experiment.series(target), .found = std::time(nullptr), .by_hand = true};
}

/// What counts only because a kernel was asked for must then stay off the record, which the nights share.
bool nights_excuse_kernels(Experiment& experiment, const flags::Target& target, const Side& side) {
  return experiment.subject(target, side).build.plan.benchmark.watch.empty();
}

/// Where between two commits a difference may lie: those beside them that build and run the same are left out.
std::optional<Finding> span_between(Experiment& experiment, const flags::Target& target, const Side& base,
                                    const Side& head) {
  const git::Repository& repository = experiment.project().repository();
  if (!base.is_plain() || !head.is_plain() || repository.is_worktree(head.commit)) {
    return std::nullopt;
  }
  const git::CommitGraph& graph = repository.graph({base.commit, head.commit});
  std::vector<std::string> line = graph.first_parent_line(base.commit, head.commit);
  if (const auto parents = line.empty() ? line : graph.parents(line.front());
      parents.empty() || parents.front() != base.commit) {
    return std::nullopt;
  }
  line.insert(line.begin(), base.commit);
  const auto differs_from = [&](const Side& end) {
    return [&, own = experiment.subject(target, end)](const std::string& commit) {
      const Subject other = experiment.subject(target, {commit});
      return other.build.content_key != own.build.content_key || other.measurement.key != own.measurement.key;
    };
  };
  const auto first = std::ranges::find_if(line, differs_from(base));
  const auto last = std::find_if(line.rbegin(), line.rend(), differs_from(head)).base();
  if (first > last) {
    return std::nullopt;
  }
  Finding span = found_by_hand(experiment, target);
  span.series = experiment.subject(target, head).measurement.series;
  span.base = *std::prev(first);
  span.commit = experiment.project().commit_record(*last);
  return span;
}

/// In one transaction, so that what is fitted in is fitted to what is there.
void record_among_known(Experiment& experiment, const Series& series, const std::vector<std::string>& commits,
                        double threshold,
                        const std::function<std::vector<Finding>(const results::StoredSeries&)>& find) {
  experiment.store().atomically([&] {
    const auto known = results::read_near(experiment.project(), experiment.stored(), series, commits, {});
    for (const Finding& finding : search::fit_in(known.timeline, known.entries, find(known))) {
      const auto says_more = [&](const Finding& old) {
        return old.commit.hash == finding.commit.hash && !old.inner.empty() && old.note != search::cut_short_note;
      };
      if (finding.note != search::cut_short_note || std::ranges::none_of(known.stored, says_more)) {
        save(experiment, finding, threshold);
      }
    }
    results::keep_ids_near(experiment.project(), experiment.store(), series, commits, {});
  });
}

}  // namespace

std::string record(Experiment& experiment, const flags::Target& target, Finding finding, double threshold) {
  adopt_results(experiment, target, finding);
  return save(experiment, std::move(finding), threshold);
}

void record(Experiment& experiment, const flags::Target& target, const Comparison& ends) {
  const auto span = span_between(experiment, target, ends.request.base, ends.request.head);
  const auto has_excuse = [&](const MetricResult& result) {
    return result.watched && result.moved() && stats::excuse_for(ends, result);
  };
  if (!span || ends.failure ||
      (!ends.request.criteria.watch.empty() && nights_excuse_kernels(experiment, target, ends.request.head) &&
       std::ranges::any_of(ends.metrics, has_excuse))) {
    return;
  }
  adopt_results(experiment, target, *span);
  record_among_known(
      experiment, span->series, {span->base, span->commit.hash}, ends.request.criteria.threshold,
      [&](const results::StoredSeries& known) {
        std::vector<Finding> found;
        if (auto finding = search::finding_of(known.timeline, known.entries, known.stored, *span, ends)) {
          std::ranges::for_each(finding->reasons, [&](Reason& reason) { reason.commit = finding->commit.hash; });
          found.push_back(std::move(*finding));
        }
        return found;
      });
}

void record(Experiment& experiment, const flags::Target& target, const Side& base, const Side& head,
            const Explanation& explanation) {
  if (explanation.metric.empty() || !head.is_plain() || !base.settings.empty() ||
      experiment.project().repository().is_worktree(head.commit)) {
    return;
  }
  const auto span = span_between(experiment, target, {base.commit}, head);
  db::save_explanation(experiment.store(), span ? span->base : base.commit, span ? span->commit.hash : head.commit,
                       explanation);
}

void record(Experiment& experiment, const flags::Target& target, const search::SearchResult& result,
            const std::string& bad, double threshold) {
  // The stored medians of a fixed time make a gain look like a slowdown of the other kernels.
  if (result.verdict == search::BisectVerdict::no_change && result.ends &&
      (result.ends->verdict == Verdict::same || (result.ends->verdict == Verdict::faster && result.ends->fixed_time))) {
    record(experiment, target, *result.ends);
  }
  if (std::ranges::none_of(result.culprits, &search::Culprit::has_excuse) ||
      !nights_excuse_kernels(experiment, target, {bad})) {
    record(experiment, target, result, bad, found_by_hand(experiment, target), threshold);
  }
}

void record(Experiment& experiment, const flags::Target& target, const search::SearchResult& result,
            const std::string& bad, const Finding& like, double threshold) {
  const Project& project = experiment.project();
  std::vector<Finding> found =
      search::findings_in(result, like, [&](const std::string& hash) { return project.commit_record(hash); });
  std::erase_if(found, [&](const Finding& finding) { return project.repository().is_worktree(finding.commit.hash); });
  std::vector<std::string> commits{result.start, bad};
  // Only some of the commits may have stage marks.
  std::map<Series, std::vector<Finding>> by_series{{experiment.series(target), {}}};
  for (Finding& finding : found) {
    // It followed only the metrics that differ between its ends.
    if (finding.by_hand) {
      std::ranges::transform(finding.metrics, std::back_inserter(finding.criteria.watch), &MovedMetric::metric);
    }
    adopt_results(experiment, target, finding);
    commits.insert(commits.end(), {finding.base, finding.commit.hash});
    finding.series = experiment.subject(target, {finding.commit.hash}).measurement.series;
    by_series[finding.series].push_back(finding);
  }
  for (const auto& entry : by_series) {
    record_among_known(experiment, entry.first, commits, threshold,
                       [&](const auto& /*known*/) { return entry.second; });
  }
}

}  // namespace cubisect::investigate
