#include "harness/report/export.hpp"

#include <fmt/format.h>

#include <map>

#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::report {
namespace {

constexpr double nanoseconds_per_second = 1e9;

/// A kernel's figures at one commit, by the last segment of their paths.
using KernelFigures = std::map<std::string_view, double>;

/// A deviation is over events. With a single event there is none, for which traccc writes 0.
std::string traccc_row(const std::string& commit, const std::string& kernel, const KernelFigures& figures) {
  const auto figure = [&](std::string_view leaf) { return figures.contains(leaf) ? figures.at(leaf) : 0; };
  return fmt::format("{},{},{},{},{},{}\n", commit, csv_field(kernel), figure("throughput"),
                     figure("throughput_stddev"), figure("reciprocal_throughput") / nanoseconds_per_second,
                     figure("reciprocal_throughput_stddev") / nanoseconds_per_second);
}

}  // namespace

std::string csv_of_point(const History& history, std::size_t index) {
  Table table = result_rows();
  add_result_rows(table, history, index);
  const std::string text = render(table, Format::csv);
  return text.substr(text.find('\n') + 1);
}

std::string traccc_csv(const History& history) {
  std::string text = "commit,kernel,throughput,throughput_dev,rec_throughput,rec_throughput_dev\n";
  for (std::size_t index = 0; index < history.points.size(); ++index) {
    const std::string& commit = history.points[index].commit.hash;
    // The file has no place for an environment, so a commit's newest stands for it.
    if (index + 1 < history.points.size() && history.points[index + 1].commit.hash == commit) {
      continue;
    }
    std::map<std::string, KernelFigures> kernels;
    for (const auto& [metric, values] : history.metrics) {
      if (values[index].runs > 0) {
        kernels[probes::kernel_of(metric.path).value()].emplace(probes::segments(metric.path).back(),
                                                                values[index].median);
      }
    }
    for (const auto& [kernel, figures] : kernels) {
      if (figures.contains("reciprocal_throughput")) {
        text += traccc_row(commit, kernel, figures);
      }
    }
  }
  return text;
}

}  // namespace cubisect::report
