#include "probes/readers/traccc_csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "probes/metric_path.hpp"
#include "probes/readers/csv.hpp"

namespace cubisect::probes {
namespace {

constexpr const char* traccc_csv_remedy = "give a CSV as traccc's benchmark.py or parse_profile.py writes it";

struct CsvFigure {
  const char* history_column;  ///< Empty where the history has none.
  const char* profile_column;
  const char* leaf;
  const char* unit;
  Better better;
};

constexpr std::array<CsvFigure, 6> figures{{
    {"rec_throughput", "RecThroughputMean", "reciprocal_throughput", unit::nanoseconds, Better::lower},
    {"rec_throughput_dev", "RecThroughputStd", "reciprocal_throughput_stddev", unit::nanoseconds, Better::neither},
    {"throughput", "ThroughputMean", "throughput", unit::per_second, Better::higher},
    {"throughput_dev", "ThroughputStd", "throughput_stddev", unit::per_second, Better::neither},
    {"", "LatencyMean", "time_per_event", unit::nanoseconds, Better::lower},
    {"", "LatencyStd", "time_per_event_stddev", unit::nanoseconds, Better::neither},
}};

void add_row(CsvReader& csv, const LineReader& lines, bool is_history, std::vector<Profile>& runs) {
  const std::string_view kernel = trimmed(csv.field(csv.column(is_history ? "kernel" : "Kernel Name")));
  if (kernel.empty()) {
    lines.fail("expected a kernel's name");
  }
  const std::string path = kernel_metric(kernel, figures.front().leaf);
  const auto lacking = std::ranges::find_if(runs, [&](const Profile& run) { return !run.metrics.contains(path); });
  Profile& run = lacking == runs.end() ? runs.emplace_back() : *lacking;
  for (const CsvFigure& figure : figures) {
    const std::string_view name = is_history ? figure.history_column : figure.profile_column;
    if (const auto column = name.empty() ? std::nullopt : csv.column(name)) {
      const double scale = std::string_view(figure.unit) == unit::nanoseconds ? 1e9 : 1;
      if (!Spelling(csv.field(column)).is_number() || csv.field(column).starts_with('-')) {
        lines.fail(fmt::format("expected a number of 0 or more under {}, not \"{}\"", name, csv.field(column)));
      }
      const double value = csv.amount(column) * scale;
      run.metrics[kernel_metric(kernel, figure.leaf)] = {value, figure.unit, figure.better};
    }
  }
}

std::vector<CommitRuns> read_rows(CsvReader& csv, const LineReader& lines, bool is_history) {
  std::vector<CommitRuns> commits;
  std::map<std::string, std::size_t> places;
  while (csv.next()) {
    // Files that were joined repeat their header.
    if (csv.is_blank() || csv.row() == csv.header()) {
      continue;
    }
    if (csv.row().size() != csv.header().size()) {
      lines.fail(fmt::format("expected {} fields, not {}", csv.header().size(), csv.row().size()));
    }
    const std::string commit(is_history ? trimmed(csv.field(csv.column("commit"))) : "");
    if (is_history && (commit.size() != 40 || commit.find_first_not_of("0123456789abcdef") != std::string::npos)) {
      lines.fail(fmt::format("expected a commit's whole hash, not \"{}\"", commit));
    }
    const auto [place, is_new] = places.emplace(commit, commits.size());
    if (is_new) {
      commits.push_back({commit});
    }
    add_row(csv, lines, is_history, commits[place->second].runs);
  }
  if (commits.empty()) {
    lines.fail("expected a row for each kernel after the header");
  }
  return commits;
}

}  // namespace

std::vector<CommitRuns> read_traccc_csv(const Source& source) {
  Log log(source, traccc_csv_remedy);
  CsvReader csv(log);
  while (const auto shown = log.next_shown()) {
    const std::string line(*shown);
    const bool is_history = csv.take_header(line, {"commit", "kernel", "throughput", "rec_throughput"});
    if (is_history || csv.take_header(line, {"Kernel Name", "ThroughputMean", "RecThroughputMean"})) {
      return read_rows(csv, log, is_history);
    }
  }
  refuse_other_format("traccc-csv", source.name, log.start());
  const std::string lacking =
      lacking_column(log.start(), {{{"commit", "kernel", "throughput", "rec_throughput"}, {}},
                                   {{"Kernel Name", "ThroughputMean", "RecThroughputMean"}, {}}});
  log.fail(
      "expected a header with commit, kernel, throughput and rec_throughput, or with Kernel Name, ThroughputMean "
      "and RecThroughputMean" +
      (lacking.empty() ? "" : ", but " + lacking));
}

}  // namespace cubisect::probes
