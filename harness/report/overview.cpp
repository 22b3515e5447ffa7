#include "harness/report/overview.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/report/commands.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/origin.hpp"
#include "harness/report/results.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::report {
namespace {

MetricInfo info_of(const Overview& overview, const Finding& change, const std::string& path) {
  if (const auto known = overview.value_metrics.find(path); change.over && known != overview.value_metrics.end()) {
    return known->second;
  }
  const SeriesOverview* series = overview.series_of(change);
  const MetricHistory* metric = series == nullptr ? nullptr : series->find(path);
  return metric == nullptr ? MetricInfo{path} : metric->metric;
}

std::string regressions_headline(const Overview& overview) {
  const std::size_t open = count_commits(overview.changes, &Finding::is_regression);
  const std::size_t confirmed = count_commits(overview.changes, [](const Finding& listed) {
    return listed.is_regression() && listed.state == State::confirmed;
  });
  if (confirmed == 0) {
    return counted(open, "suspected regression");
  }
  return counted(confirmed, "confirmed regression") +
         (open > confirmed ? fmt::format(", and {} suspected", open - confirmed) : "");
}

/// A sentence about the first of the series with a certain fault, which counts the others.
template <typename Sentence>
std::string first_fault(const Overview& overview, const Sentence& sentence) {
  std::vector<std::string> faults;
  for (const SeriesOverview& series : overview.series) {
    if (const std::string fault = sentence(series); !fault.empty()) {
      faults.push_back(clipped(series.history.series.label()) + ": " + fault);
    }
  }
  if (faults.empty()) {
    return "";
  }
  return faults.front() + (faults.size() > 1 ? fmt::format(" Likewise in {} more series.", faults.size() - 1) : "");
}

std::string wrong_result(const SeriesOverview& series) {
  const auto& checks = series.newest.last_run.failed_checks;
  return checks.empty() ? ""
                        : fmt::format("{} gives a wrong result: {}.", describe(series.history.points.back().commit),
                                      clipped(checks.front()));
}

std::string failure_at_tip(const SeriesOverview& series) {
  const FailedCommit* failed = series.failed_tip();
  return failed == nullptr ? ""
                           : fmt::format("{} failed at {}.", describe(failed->commit), clipped(failed->failure.stage));
}

}  // namespace

Conclusion conclude(const Overview& overview) {
  if (overview.series.empty() && overview.value_metrics.empty()) {
    return {"No results to report", {overview.absence}};
  }
  std::vector<Conclusion> faults;
  if (overview.regressions() > 0) {
    const Finding& change = overview.changes.front();
    faults.push_back(
        {regressions_headline(overview),
         {fmt::format("{}, from {}.", describe(overview, change, change.metrics.front()), describe_cause(change))}});
  }
  if (const std::string wrong = first_fault(overview, wrong_result); !wrong.empty()) {
    faults.push_back({"The newest commit gives a wrong result", {wrong}});
  } else if (const auto found = std::ranges::find(overview.changes, State::wrong, &Finding::state);
             found != overview.changes.end()) {
    faults.push_back(
        {"A commit gives a wrong result",
         {fmt::format("{}: {}: {}.", clipped(found->series.label()), describe(found->commit), clipped(found->note))}});
  }
  if (const std::string failed = first_fault(overview, failure_at_tip); !failed.empty()) {
    faults.push_back({"The newest commit could not be measured", {failed}});
  }
  if (faults.empty()) {
    const bool comparable = std::ranges::any_of(overview.series, [](const SeriesOverview& series) {
      return series.history.points.front().commit.hash != series.history.points.back().commit.hash;
    });
    return {comparable || overview.series.empty() ? "No open regression"
                                                  : "One commit so far, with nothing to set it against"};
  }
  for (std::size_t next = 1; next < faults.size(); ++next) {
    faults.front().details.push_back(faults[next].details.front());
  }
  return faults.front();
}

bool is_worse(const Overview& overview, const Finding& change, const MovedMetric& moved) {
  return (info_of(overview, change, moved.metric).better == probes::Better::higher) == (moved.ratio < 1);
}

std::string describe(const Overview& overview, const Finding& change, const MovedMetric& moved) {
  return clipped(metric_name(moved.metric)) + " " +
         size_of_change({.metric = moved.metric,
                         .unit = info_of(overview, change, moved.metric).unit,
                         .ratio = moved.ratio,
                         .interval = Interval{moved.low, moved.high}});
}

std::string describe(const Commit& commit) {
  return short_hash(commit.hash) + (commit.subject.empty() ? "" : fmt::format(" \"{}\"", clipped(commit.subject)));
}

std::string describe_cause(const Finding& change) {
  if (change.over) {
    return describe(*change.over);
  }
  if (change.spans_commits()) {
    return fmt::format("the commits {}..{}", short_hash(change.base), short_hash(change.commit.hash));
  }
  return describe(change.commit) + (change.inner.empty() ? "" : ", which has it " + describe_inner(change));
}

std::string describe_extent(const SeriesOverview& series) {
  const auto& points = series.history.points;
  const std::string failed = series.failures.empty() ? "" : fmt::format("; {} failed", series.failures.size());
  if (points.empty()) {
    return fmt::format("No commit measured{}.", failed);
  }
  const Commit& last = points.back().commit;
  const bool repeated = points.size() > 1 && points[points.size() - 2].commit.hash == last.hash;
  const std::size_t commits = points.size() - (repeated ? 1 : 0);
  return fmt::format("{} measured, {}{}{}{}.", counted(commits, "commit"),
                     commits > 1 ? short_hash(points.front().commit.hash) + " to " : "", short_hash(last.hash),
                     last.date == 0 ? "" : " (" + utc_day(last.date) + ")", failed);
}

std::optional<std::string> check_command(const Overview& overview, const Finding& change) {
  const Series& series = change.series;
  if (series.is_imported() || !overview.config.empty()) {
    return std::nullopt;
  }
  std::vector<std::string> words{"--benchmark", series.benchmark};
  std::string variant = series.variant;
  if (change.over) {
    variant = replaced("," + variant + ",", fmt::format(",{}={},", change.over->name, change.over->value), ",");
    variant = variant.size() > 2 ? variant.substr(1, variant.size() - 2) : "";
  }
  if (!variant.empty()) {
    words.insert(words.end(), {"--variant", variant});
  }
  std::ranges::copy(overview.arguments, std::back_inserter(words));
  if (change.over) {
    if (!change.worse) {
      words.emplace_back("--improvements");
    }
    return values_command(*change.over, change.base, change.metrics.front().metric, words);
  }
  return compare_command(change.base, change.commit.hash, change.metrics.front().metric, words);
}

std::string accept_command(const Overview& overview, const Finding& change) {
  std::vector<std::string> words{"changes", "accept", change.id, "--note", "WHY"};
  if (!overview.config.empty()) {
    words.insert(words.end(), {"--config", overview.config});
  }
  if (!overview.branch.empty()) {
    words.insert(words.end(), {"--branch", overview.branch});
  }
  std::ranges::copy(overview.arguments, std::back_inserter(words));
  return command_line(words);
}

}  // namespace cubisect::report
