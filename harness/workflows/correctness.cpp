#include "harness/workflows/correctness.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "harness/error.hpp"
#include "harness/stats/estimate.hpp"

namespace cubisect::workflows {
namespace {

std::vector<double> values_of(const std::vector<db::Run>& runs, const std::string& metric) {
  std::vector<double> values;
  for (const db::Run& run : runs) {
    if (const auto found = run.profile.metrics.find(metric); found != run.profile.metrics.end()) {
      values.push_back(found->second.value);
    }
  }
  return values;
}

std::optional<std::string> breach(const flags::MetricCheck& check, const std::vector<double>& reference,
                                  const std::vector<double>& values) {
  if (reference.empty() && values.empty()) {
    throw UsageError(fmt::format("a check names {}, which the benchmark does not give", check.metric),
                     "name one of the metrics that `cubisect show REV` lists");
  }
  if (reference.empty()) {
    return std::nullopt;
  }
  const double expected = stats::median(reference);
  if (values.empty()) {
    return fmt::format("{} is missing, and should be {}", check.metric, expected);
  }
  // Every run counts: a race that spoils one in five is a wrong result too.
  const double tolerance = check.absolute + check.relative * std::abs(expected);
  for (const double value : values) {
    if (std::abs(value - expected) > tolerance) {
      return fmt::format("{} is {}, and should be within {:g} of {}", check.metric, value, tolerance, expected);
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<report::WrongResult> wrong_results(const flags::Checks& checks, const std::vector<db::Run>& reference,
                                               const std::vector<db::Run>& runs) {
  std::vector<report::WrongResult> wrong;
  std::set<std::string> seen;
  for (const db::Run& run : runs) {
    for (const std::string& check : run.failed_checks) {
      if (seen.insert(check).second) {
        wrong.push_back({"", check});
      }
    }
  }
  if (reference.empty() || runs.empty()) {
    return wrong;
  }
  for (const flags::MetricCheck& check : checks.metrics) {
    if (auto what = breach(check, values_of(reference, check.metric), values_of(runs, check.metric))) {
      wrong.push_back({check.metric, std::move(*what)});
    }
  }
  return wrong;
}

}  // namespace cubisect::workflows
