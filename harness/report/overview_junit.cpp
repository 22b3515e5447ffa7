#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/report/markup.hpp"
#include "harness/report/overview.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

struct TestCase {
  std::string name;
  std::string_view element;  ///< failure, error or skipped; empty for one that passes.
  std::string message;
  std::string body;
};

std::string counts(const std::vector<TestCase>& cases) {
  const auto count = [&](std::string_view element) { return std::ranges::count(cases, element, &TestCase::element); };
  return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", cases.size(), count("failure"),
                     count("error"), count("skipped"));
}

std::string suite_xml(const std::string& name, const std::vector<TestCase>& cases) {
  std::string text = fmt::format("  <testsuite name=\"{}\" {}>\n", markup_text(name), counts(cases));
  for (const TestCase& one : cases) {
    text += fmt::format(R"(    <testcase classname="{}" name="{}">)", markup_text(name), markup_text(one.name));
    text += one.element.empty() ? fmt::format("<system-out>{}</system-out>", markup_text(one.body))
                                : fmt::format(R"(<{0} message="{1}">{2}</{0}>)", one.element, markup_text(one.message),
                                              markup_text(one.message + "\n" + one.body));
    text += "</testcase>\n";
  }
  return text + "  </testsuite>\n";
}

TestCase tip_case(const SeriesOverview& series) {
  const std::string name = "the newest commit builds and runs";
  if (const FailedCommit* failed = series.failed_tip()) {
    return {name, "error",
            fmt::format("{} failed at {}: {}", describe(failed->commit), failed->failure.stage,
                        clipped(failed->failure.message)),
            clipped_log(failed->failure.log_tail)};
  }
  const std::string commit = describe(series.history.points.back().commit);
  if (const auto& checks = series.newest.last_run.failed_checks; !checks.empty()) {
    return {name, "failure", commit + " gives a wrong result", fmt::to_string(fmt::join(checks, "\n"))};
  }
  return {.name = name, .body = commit};
}

/// A case for each metric, so that the names stay the same from night to night.
std::vector<TestCase> cases_of(const Overview& overview, const SeriesOverview& series) {
  std::map<std::string, TestCase> by_metric;
  for (const MetricRow& row : metric_rows(overview, series)) {
    if (const MetricInfo& metric = row.history->metric; row.value) {
      by_metric[metric.path].body = quantity(*row.value, metric.unit);
    }
  }
  for (const Finding& change : overview.changes) {
    for (const MovedMetric& moved : change.metrics) {
      if (change.is_regression() && change.series == series.history.series && is_worse(overview, change, moved) &&
          !moved.taken_back) {
        const std::string message = fmt::format("{}: {}, from {}", name_of(change.state),
                                                describe(overview, change, moved), describe_cause(change));
        TestCase& failed = by_metric[moved.metric];
        if (failed.element.empty()) {
          failed = {.element = "failure", .message = message};
        } else {
          failed.body += message + "\n";
        }
        const auto check = check_command(overview, change);
        failed.body += fmt::format("change {}{}\n", change.id, check ? "; check it: " + *check : "");
      }
    }
  }
  std::vector<TestCase> cases{tip_case(series)};
  for (auto& [path, one] : by_metric) {
    one.name = path;
    cases.push_back(std::move(one));
  }
  return cases;
}

}  // namespace

std::string to_junit(const Overview& overview) {
  std::vector<TestCase> all;
  std::string suites;
  for (const Finding& change : overview.changes) {
    if (change.over) {
      const std::string message =
          fmt::format("{}: {}, from {}", name_of(change.state), describe(overview, change, change.metrics.front()),
                      describe_cause(change));
      all.push_back({change.series.label(), change.is_regression() ? "failure" : "", message, "change " + change.id});
    }
  }
  if (overview.series.empty() && all.empty()) {
    all.push_back({"results", "skipped", conclude(overview).headline, overview.absence});
  }
  if (!all.empty()) {
    suites = suite_xml("cubisect", all);
  }
  for (const SeriesOverview& series : overview.series) {
    const std::vector<TestCase> cases = cases_of(overview, series);
    const std::string name = series.history.series.description();
    suites += suite_xml(name, cases);
    all.insert(all.end(), cases.begin(), cases.end());
  }
  return fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{}\" {}>\n{}</testsuites>\n",
                     markup_text(overview.name), counts(all), suites);
}

}  // namespace cubisect::report
