#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "harness/model/comparison.hpp"
#include "harness/model/finding.hpp"
#include "harness/report/table.hpp"

// What the results of sweep, compare and bisect have in common.
namespace cubisect::report {

/// Adds `benchmark`, `variant` and `machine` to an entry.
[[nodiscard]] nlohmann::ordered_json in_series(const Series& series, nlohmann::ordered_json entry);
[[nodiscard]] nlohmann::ordered_json json_interval(const std::optional<Interval>& interval);
/// With `metric`, `unit`, `base`, `head`, `ratio`, `interval` and `verdict`.
[[nodiscard]] nlohmann::ordered_json json_result(const MetricResult& result);

/// Empty where there is no value.
[[nodiscard]] Cell optional_cell(const std::optional<double>& value, const std::string& unit);

/// A kernel's own name for its time, and otherwise the path.
[[nodiscard]] std::string metric_name(const std::string& metric);

/// "4 builds, 9 compiles, 28 runs".
[[nodiscard]] std::string effort_text(const Effort& effort);

/// "grew" or "shrank".
[[nodiscard]] std::string growth(bool rose);
/// "+18.8%". Machine code often grows from 0, where a ratio says nothing, so it gets only its growth.
[[nodiscard]] std::string size_of_move(const MovedMetric& moved);
/// For people: the verdict's name, or for machine code its growth.
[[nodiscard]] std::string verdict_word(const MetricResult& result);

/// "18.8% slower (18.6 to 19.0%)", or "lower" and "higher" for what is not a time. Machine code "grew from 0 B to 8 B".
[[nodiscard]] std::string size_of_change(const MetricResult& result);

}  // namespace cubisect::report
