#include "harness/report/results.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/model/quantity.hpp"
#include "harness/report/json.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::report {

Json in_series(const Series& series, Json entry) {
  entry.update({{"benchmark", series.benchmark}, {"variant", series.variant}, {"machine", series.machine}});
  return entry;
}

Json json_interval(const std::optional<Interval>& interval) {
  return interval ? Json::array({interval->low, interval->high}) : Json();
}

Json json_result(const MetricResult& result) {
  return {{"metric", result.metric},           {"unit", result.unit},
          {"base", or_null(result.base)},      {"head", or_null(result.head)},
          {"ratio", or_null(result.ratio)},    {"interval", json_interval(result.interval)},
          {"verdict", name_of(result.verdict)}};
}

Cell optional_cell(const std::optional<double>& value, const std::string& unit) {
  return value ? quantity_cell(*value, unit) : Cell();
}

std::string metric_name(const std::string& metric) {
  const auto kernel = probes::kernel_of(metric);
  return kernel && metric == probes::kernel_metric(*kernel, "time") ? *kernel : metric;
}

std::string growth(bool rose) { return rose ? "grew" : "shrank"; }

std::string size_of_move(const MovedMetric& moved) {
  return probes::is_exact(moved.metric) ? growth(moved.ratio > 1) : change(moved.ratio);
}

std::string verdict_word(const MetricResult& result) {
  return probes::is_exact(result.metric) && result.moved() ? growth(result.head > result.base)
                                                           : name_of(result.verdict);
}

std::string size_of_change(const MetricResult& result) {
  if (probes::is_exact(result.metric)) {
    return result.base && result.head
               ? fmt::format("{} from {} to {}", growth(result.head > result.base), quantity(*result.base, result.unit),
                             quantity(*result.head, result.unit))
               : growth(result.ratio > 1);
  }
  if (!result.ratio) {
    return fmt::format("go from {} to {}", optional_cell(result.base, result.unit).text,
                       optional_cell(result.head, result.unit).text);
  }
  const bool rose = *result.ratio >= 1;
  const auto percent = [&](double ratio) { return (rose ? ratio - 1 : 1 - ratio) * 100; };
  const bool is_time = result.unit == probes::unit::nanoseconds;
  const char* up = is_time ? "slower" : "higher";
  const char* down = is_time ? "faster" : "lower";
  std::string text = fmt::format("{:.1f}% {}", percent(*result.ratio), rose ? up : down);
  if (result.interval) {
    const auto [low, high] = std::minmax({percent(result.interval->low), percent(result.interval->high)});
    text += fmt::format(" ({:.1f} to {:.1f}%)", low, high);
  }
  return text;
}

std::string effort_text(const Effort& effort) {
  return fmt::format("{}, {}{}", counted(effort.builds, "build"),
                     effort.compiles > 0 ? counted(effort.compiles, "compile") + ", " : "",
                     counted(effort.runs, "run"));
}

}  // namespace cubisect::report
