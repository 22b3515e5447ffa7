#pragma once

#include <vector>

#include "flags/plan.hpp"
#include "harness/model/comparison.hpp"

// What counts as wrong and as another workload, for every command alike.
namespace cubisect::search {

[[nodiscard]] Observed observe(const std::vector<Run>& runs, const flags::Plan& plan);

[[nodiscard]] bool same_workload(const Observed& one, const Observed& other);

/// The checks that a side fails: those on text, and those on metrics against a `reference` that did the same work.
[[nodiscard]] std::vector<WrongResult> wrong_results(const Observed& side, const Observed* reference = nullptr);

/// Throws for a check on a metric that neither side gives, as it could never fail.
void require_checked_metrics(const Observed& base, const Observed& head);

/// Gives its verdict to a comparison whose figures and observations are in.
void judge(Comparison& comparison, const flags::Plan& base, const flags::Plan& head);

[[nodiscard]] Verdict gravest(const std::vector<Comparison>& comparisons);

}  // namespace cubisect::search
