#include "harness/search/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/base/error.hpp"
#include "harness/stats/estimate.hpp"

namespace cubisect::search {
namespace {

std::optional<std::string> breach(const flags::MetricCheck& check, const Observed& side, const Observed& reference) {
  if (!reference.checked.contains(check.metric)) {
    return std::nullopt;
  }
  const double expected = stats::median(reference.checked.at(check.metric));
  if (!side.checked.contains(check.metric)) {
    return fmt::format("{} is missing, and should be {}", check.metric, expected);
  }
  // Every run counts: a race that spoils one in five is a wrong result too.
  const double tolerance = check.absolute + check.relative * std::abs(expected);
  for (const double value : side.checked.at(check.metric)) {
    if (std::abs(value - expected) > tolerance) {
      return fmt::format("{} is {}, and should be within {:g} of {}", check.metric, value, tolerance, expected);
    }
  }
  return std::nullopt;
}

std::optional<WorkloadChange> printed_change(const Observed& base, const Observed& head) {
  for (const std::string& before : base.printed_workloads) {
    for (const std::string& after : head.printed_workloads) {
      if (before != after) {
        return WorkloadChange{.before = before, .after = after};
      }
    }
  }
  return std::nullopt;
}

Verdict verdict_of(const Comparison& comparison) {
  if (comparison.failure) {
    return Verdict::failed;
  }
  if (!comparison.wrong.empty() || comparison.workload_change) {
    return comparison.wrong.empty() ? Verdict::workload : Verdict::wrong;
  }
  switch (comparison.outcome) {
    case Change::slower:
      return Verdict::slower;
    case Change::faster:
      return Verdict::faster;
    case Change::same:
      return Verdict::same;
    default:
      return Verdict::undecided;
  }
}

}  // namespace

Observed observe(const std::vector<Run>& runs, const flags::Plan& plan) {
  Observed observed{.declared_workload = plan.workload, .checks = plan.benchmark.checks.metrics};
  for (const Run& run : runs) {
    ++observed.runs;
    for (const probes::KernelInstance& kernel : run.profile.kernels) {
      observed.kernels[kernel.name].insert(kernel.code_hash);
    }
    observed.printed_workloads.insert(run.workload);
    std::ranges::copy_if(run.failed_checks, std::back_inserter(observed.failed_checks), [&](const std::string& check) {
      return std::ranges::count(observed.failed_checks, check) == 0;
    });
    for (const flags::MetricCheck& check : observed.checks) {
      if (const auto found = run.profile.metrics.find(check.metric); found != run.profile.metrics.end()) {
        observed.checked[check.metric].push_back(found->second.value);
      }
    }
  }
  return observed;
}

bool same_workload(const Observed& one, const Observed& other) {
  return one.declared_workload == other.declared_workload && !printed_change(one, other);
}

std::vector<WrongResult> wrong_results(const Observed& side, const Observed* reference) {
  std::vector<WrongResult> wrong;
  std::ranges::transform(side.failed_checks, std::back_inserter(wrong),
                         [](const std::string& check) { return WrongResult{text_check, check}; });
  // Other work has other results.
  const bool comparable = reference != nullptr && side.runs > 0 && same_workload(side, *reference);
  for (const flags::MetricCheck& check : side.checks) {
    if (auto what = comparable ? breach(check, side, *reference) : std::nullopt) {
      wrong.push_back({check.metric, std::move(*what)});
    }
  }
  return wrong;
}

void require_checked_metrics(const Observed& base, const Observed& head) {
  for (const flags::MetricCheck& check : head.checks) {
    if (head.runs > 0 && same_workload(base, head) && !base.checked.contains(check.metric) &&
        !head.checked.contains(check.metric)) {
      throw Error(fmt::format("a check names {}, which the benchmark does not give", check.metric),
                  "name one of the metrics that `cubisect show REV` lists");
    }
  }
}

void judge(Comparison& comparison, const flags::Plan& base, const flags::Plan& head) {
  if (!comparison.failure) {
    const auto rules = flags::workload_changes(base, head);
    comparison.workload_change =
        rules.empty() ? printed_change(comparison.base, comparison.head) : WorkloadChange{rules};
    comparison.wrong = wrong_results(comparison.head, &comparison.base);
  }
  comparison.verdict = verdict_of(comparison);
}

Verdict gravest(const std::vector<Comparison>& comparisons) {
  return comparisons.empty() ? Verdict::same : std::ranges::min_element(comparisons, {}, &Comparison::verdict)->verdict;
}

}  // namespace cubisect::search
