#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

#include "harness/base/text.hpp"
#include "harness/report/fit.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::report {
namespace {

/// A kernel's metrics by their last segment.
using Leaves = std::map<std::string, const StoredMetric*, std::less<>>;

constexpr std::pair<const char*, const char*> kernel_columns[] = {
    {"launches", "launches"},          {"time_per_launch", "per launch"},
    {"time_per_event", "per event"},   {"reciprocal_throughput", "1/throughput"},
    {"registers", "registers"},        {"occupancy", "occupancy"},
    {"achieved_occupancy", "achieved"}};

Cell median_cell(const StoredMetric& result) { return quantity_cell(result.summary.median, result.metric.unit); }

double median_of(const Leaves& leaves, std::string_view leaf) {
  const auto found = leaves.find(leaf);
  return found == leaves.end() ? 0 : found->second->summary.median;
}

std::vector<std::pair<std::string, Leaves>> slowest_kernels_first(const StoredResult& result) {
  std::map<std::string, Leaves> by_name;
  for (const StoredMetric& metric : result.metrics) {
    if (const auto parts = probes::segments(metric.metric.path); parts.size() == 3 && parts[0] == "kernel") {
      by_name[probes::decode_segment(parts[1])].emplace(parts[2], &metric);
    }
  }
  std::vector<std::pair<std::string, Leaves>> kernels(by_name.begin(), by_name.end());
  std::ranges::stable_sort(kernels, std::greater{}, [](const auto& kernel) {
    return std::pair(median_of(kernel.second, "time"), median_of(kernel.second, "reciprocal_throughput"));
  });
  return kernels;
}

/// That of the kernel's slowest instance.
std::string limiter_of(const std::string& kernel, const probes::Profile& profile) {
  const probes::KernelInstance* slowest = nullptr;
  for (const probes::KernelInstance& instance : profile.kernels) {
    if (instance.name == kernel && (slowest == nullptr || instance.time_ns > slowest->time_ns)) {
      slowest = &instance;
    }
  }
  return slowest == nullptr ? "" : slowest->limiter;
}

Table kernel_table(const StoredResult& result) {
  const auto kernels = slowest_kernels_first(result);
  double total = 0;
  for (const auto& [name, leaves] : kernels) {
    total += median_of(leaves, "time");
  }
  Table table{.headings = {"kernel", "time", "noise", "share"}};
  for (const auto& [leaf, heading] : kernel_columns) {
    table.headings.emplace_back(heading);
  }
  table.headings.emplace_back("limited by");
  for (const auto& [name, leaves] : kernels) {
    std::vector<Cell> row{name, {}, {}, {}};
    if (const auto time = leaves.find("time"); time != leaves.end()) {
      const RunSummary& summary = time->second->summary;
      row = {name, median_cell(*time->second), noise_cell(summary),
             total > 0 ? quantity_cell(100 * summary.median / total, probes::unit::percent) : Cell()};
    }
    for (const auto& [leaf, heading] : kernel_columns) {
      row.push_back(leaves.contains(leaf) ? median_cell(*leaves.at(leaf)) : Cell());
    }
    row.emplace_back(limiter_of(name, result.last_run.profile));
    table.rows.push_back(std::move(row));
  }
  return table;
}

Table metric_table(const StoredResult& result, bool narrowed) {
  Table table{.headings = {"metric", "median", "noise"}};
  for (const StoredMetric& metric : result.metrics) {
    const std::string& path = metric.metric.path;
    if (narrowed || !(path.starts_with("kernel/") || path.starts_with("rank/"))) {
      table.rows.push_back({path, median_cell(metric), noise_cell(metric.summary)});
    }
  }
  return table;
}

std::string render_result(const StoredResult& result, const CommitResults& shown, Format format,
                          std::optional<std::size_t> width) {
  int runs = 0;
  bool disturbed = false;
  for (const StoredMetric& metric : result.metrics) {
    runs = std::max(runs, metric.summary.runs);
    disturbed = disturbed || metric.summary.disturbed;
  }
  std::string heading = result.series.description() + ", " + counted(runs, "run");
  if (std::ranges::count(shown.results, result.series, &StoredResult::series) > 1) {
    heading += fmt::format(" on {} in environment {}", utc_day(result.point.measured), result.point.environment);
  }
  std::string text = "\n" + paragraph(heading, format);
  if (!result.last_run.workload.empty()) {
    text += paragraph("workload: " + result.last_run.workload, format);
  }
  if (disturbed) {
    text += paragraph("warning: every run was disturbed; measure again on a quiet card, with a higher --runs", format);
  }
  for (const std::string& check : result.last_run.failed_checks) {
    text += paragraph("wrong result: " + check, format);
  }
  Table kernels = shown.narrowed ? Table() : without_empty_columns(kernel_table(result));
  const bool is_fitted = width && format == Format::table;
  if (is_fitted && !kernels.rows.empty()) {
    kernels = fitted(kernels, *width,
                     {"1/throughput", "per event", "limited by", "per launch", "achieved", "launches", "share"});
  }
  for (const Table& table : {kernels, metric_table(result, shown.narrowed)}) {
    if (!table.rows.empty()) {
      text += "\n" + render(without_empty_columns(table), format);
    }
  }
  return is_fitted ? wrapped(text, *width) : text;
}

std::string render_failure(const FailedCommit& failed, Format format) {
  const Failure& failure = failed.failure;
  std::string text =
      "\n" + paragraph(fmt::format("{} failed at {}: {}", failed.series.description(), failure.stage, failure.message),
                       format);
  if (!failure.log_tail.empty()) {
    text += format == Format::markdown ? markdown_block(failure.log_tail) : "\n" + terminal_text(failure.log_tail);
  }
  return text.ends_with('\n') ? text : text + "\n";
}

}  // namespace

std::string render(const CommitResults& shown, Format format, std::optional<std::size_t> width) {
  if (format == Format::json) {
    return to_json(shown);
  }
  if (format == Format::csv) {
    Table table = result_rows();
    for (const StoredResult& result : shown.results) {
      for (const auto& [metric, summary] : result.metrics) {
        add_result_row(table, result.series, result.point, metric, summary);
      }
    }
    return render(table, format);
  }
  const Commit& commit = shown.commit;
  const std::string about = fmt::format(" \"{}\" ({})", commit.subject, utc_day(commit.date));
  std::string text = paragraph(short_hash(commit.hash) + (commit.date == 0 ? "" : about), format);
  for (const StoredResult& result : shown.results) {
    text += render_result(result, shown, format, width);
  }
  for (const FailedCommit& failed : shown.failures) {
    text += render_failure(failed, format);
  }
  return text;
}

}  // namespace cubisect::report
