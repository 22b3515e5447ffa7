// ALICE O2's standalone benchmark. A process takes each event through several runs, and after each prints the average
// so far. So only an event's last table counts, and a process is one sample: the mean of its events.

#include <fmt/format.h>

#include <algorithm>

#include "probes/metric_path.hpp"
#include "probes/readers/csv.hpp"
#include "probes/readers/log.hpp"

namespace cubisect::probes {
namespace {

constexpr double nearly_full = 90;
const std::string wall = "timer/Total Wall/";
const KnownHeader csv_header{{"type", "count", "name", "gpu (us)", "cpu (us)", "cpu/total", "total (us)"}, {}};

/// A line of the timing table, in whichever of its three forms. Times are in microseconds.
struct Row {
  char type = ' ';  ///< K for a kernel, C for another task, D for a transfer.
  double count = 0;
  std::string name;  ///< As the CSV has it: "TPC Compression (Tasks)", "Wall".
  std::optional<double> gpu, cpu, total;
};

Row read_text_row(Log& log, Scanner scanner) {
  Row row;
  const bool is_total = scanner.take("Total");
  if (scanner.take("Task (") || (scanner.take("Step") && scanner.take("("))) {
    row.type = scanner.take("K") ? 'K' : scanner.take("D") ? 'D' : 'C';
    scanner.take("C");
    row.count = log.count(scanner, "x)");
  }
  const bool is_step = !is_total && row.type == ' ' && !scanner.take("General");
  scanner.until(":");
  Scanner name(scanner.until(" Time:").value_or(""));
  row.gpu = log.count(scanner, "us");
  std::string kind = is_step ? " (Tasks)" : "";
  for (const char* prefix : {"Tasks", "DMA to GPU", "DMA to Host"}) {
    kind = name.take(prefix) ? fmt::format(" ({})", prefix) : kind;
  }
  row.name = std::string(name.rest()) + kind;
  if (scanner.until("Total Time :")) {
    row.total = log.count(scanner, "us");
  }
  if (scanner.until("CPU Time :")) {
    row.cpu = log.count(scanner, "us");
  }
  if (is_total && (row.name == "Total Wall" || row.name == "Total time")) {
    return {.name = "Wall", .cpu = row.cpu, .total = row.gpu};
  }
  return is_total ? Row{.name = "Wall", .gpu = row.gpu} : row;
}

/// A row of the CSV or of the Markdown table; nothing for any other line.
std::optional<Row> read_table_row(Log& log, std::string line, std::size_t columns) {
  const bool is_markdown = line.starts_with('|');
  if (is_markdown) {
    std::ranges::replace(line.erase(0, 1), '|', ';');
  }
  const std::vector<std::string> cells = fields_of(line);
  if (cells.size() < 3 || cells[0].size() > 1 ||
      (cells[2].empty() && (cells.size() < 8 || !Spelling(cells[3]).is_number()))) {
    return std::nullopt;
  }
  if (cells.size() < 8) {
    log.require_line_end();
    log.fail(fmt::format("expected ten columns and found {}", cells.size()));
  }
  if (!is_markdown && cells.size() > columns) {
    log.fail(fmt::format(
        "expected {} fields, as in the header, and found {}; a name or a number with a separator in it needs quotes",
        columns, cells.size()));
  }
  // Without its type, a kernel would pass for a step.
  const char* lacking = cells[2].empty()                                           ? "name"
                        : cells[0].empty() && !cells[1].empty() && cells[1] != "0" ? "type"
                        : cells[0] == "K" && cells[3].empty()                      ? "gpu (us)"
                        : cells[2] == "Wall" && cells[6].empty()                   ? "total (us)"
                                                                                   : nullptr;
  if (lacking != nullptr) {
    log.fail(fmt::format("expected a value in the column \"{}\", which is empty here", lacking));
  }
  const auto figure = [&](std::string_view cell) {
    return cell.empty() ? std::nullopt : std::optional(log.cell(cell, Digits::whole));
  };
  return Row{cells[0].empty() ? ' ' : cells[0].front(),
             figure(cells[1]).value_or(0),
             std::string(cells[2]),
             figure(cells[3]),
             figure(cells[4]),
             figure(cells[6])};
}

class O2Log {
 public:
  explicit O2Log(Log& log) : log_(log) {}

  std::vector<ReportedRun> read() {
    while (const auto line = log_.next_shown()) {
      if (!read_progress(Scanner(*line)) && !is_async_) {
        read_times(*line);
        read_results(*line);
      }
    }
    finish_process();
    log_.doubt_the_end();
    return log_.runs("\"Execution Time:\", \"Total Wall Time:\" or \"Mem Usage\" lines", {csv_header});
  }

 private:
  bool read_progress(Scanner scanner) {
    if (scanner.take("Standalone Test Framework")) {
      finish_process();
      is_async_ = false;
    } else if (scanner.take("Processing Event")) {
      const auto number = scanner.number();
      number > event_number_ ? finish_event() : finish_process();
      event_number_ = number;
    } else if (scanner.take("Running synchronous phase")) {
      is_async_ = false;
    } else if (scanner.take("Running asynchronous phase")) {
      is_async_ = true;
      note_once(run_.profile.warnings, "only the synchronous phase was read; measure the other on its own");
    } else if (scanner.take("Run ") && scanner.number()) {
      repeats_ = awaits_table_ = true;
    } else {
      return false;
    }
    return true;
  }

  void read_times(std::string_view line) {
    Scanner scanner(line);
    if (scanner.until("Execution Time:")) {
      add(read_text_row(log_, scanner), line);
    } else if (scanner.until("Total Wall Time:")) {
      add({.name = "Wall", .total = log_.count(scanner, "us")}, line);
    } else if (scanner.until("Pipeline wall time:") && scanner.until("iterations,")) {
      add({.name = "Wall", .total = log_.amount(scanner, "per event") * seconds / microseconds}, line);
    } else if (contains(line, "gpu (us)")) {
      const auto cells = fields_of(line);
      if (cells.size() > 6 && (cells[3] != "gpu (us)" || cells[6] != "total (us)")) {
        const std::string lacking = lacking_column(log_.start(), {csv_header});
        log_.fail("expected the columns in the order in which O2 writes them" +
                  (lacking.empty() ? "" : ", but " + lacking));
      }
      columns_ = std::max<std::size_t>(cells.size(), 10);
    } else if (const auto row = columns_ > 0 ? read_table_row(log_, std::string(line), columns_) : std::nullopt) {
      add(*row, line);
    }
  }

  /// Where no line tells of repeats, as in the CSV, a count that has grown does.
  void begin_table(const Row& first) {
    if (!repeats_ && first.count <= first_count_) {
      finish_process();
    }
    times_.clear();
    is_timed_ = false;
  }

  void add(const Row& row, std::string_view line) {
    if (is_timed_) {
      begin_table(row);
    }
    first_count_ = times_.empty() ? row.count : first_count_;
    const auto add_time = [&](const std::string& path, const std::optional<double>& time) {
      if (time) {
        times_.try_emplace(path, time_metric(0)).first->second.value += *time * microseconds;
      }
    };
    const std::size_t bracket = row.type == 'K' || row.type == 'C' ? std::string::npos : row.name.rfind(" (");
    const std::string name = segment_of(row.name.substr(0, bracket));
    if (row.type == 'K') {
      add_time("kernel/" + name + "/time", row.gpu);
      times_.try_emplace("kernel/" + name + "/launches", Metric{0, unit::count}).first->second.value += row.count;
      set_resolution(times_, "kernel", microseconds);
    } else if (row.type == 'D') {
      add_time(wall + name + (row.name.ends_with("GPU)") ? "/DMA to GPU/time" : "/DMA to Host/time"), row.gpu);
    } else if (row.name == "Wall") {
      add_time("gpu/time", row.gpu);
      add_time(wall + "time", row.total);
      add_time(wall + "cpu_time", row.cpu);
    } else if (bracket != std::string::npos) {
      add_time(wall + name + "/time", row.total);
      add_time(wall + name + "/kernel_time", row.gpu);
      add_time(wall + name + "/cpu_time", row.cpu);
    } else {
      add_time(wall + name + "/time", row.gpu);
    }
    if (row.name == "Wall" && row.total) {
      close_table(line);
    }
  }

  /// Times are for one run, but counts are summed over those of the average.
  void close_table(std::string_view line) {
    Scanner scanner(line);
    const bool is_average = scanner.until("(avergage of") || scanner.until("(average of");
    const double runs = std::max(is_average ? scanner.number().value_or(1) : 1, 1.0);
    for (auto& [path, metric] : times_) {
      metric.value /= path.ends_with("/launches") ? runs : 1;
    }
    // The other forms do not say of how many runs.
    if (columns_ > 0) {
      std::erase_if(times_, [](const auto& one) { return one.first.ends_with("/launches"); });
    }
    set_resolution(times_, "timer", microseconds);
    is_timed_ = true;
    awaits_table_ = false;
  }

  void read_results(std::string_view line) {
    Scanner scanner(line);
    if (scanner.until("Output Tracks") && scanner.until(":")) {
      if (is_timed_ && results_.contains("output/tracks") && !repeats_) {
        finish_process();
      }
      results_["output/tracks"] = {log_.count(scanner), unit::count};
    } else if (scanner.until("Sanity check found")) {
      note_once(run_.failed_checks, "the sanity check found errors");
    } else if (scanner.until("Maximum Memory Allocation: Host")) {
      run_.profile.metrics["memory/host/used"] = {log_.count(scanner, "/ Device"), unit::bytes, Better::lower};
      run_.profile.metrics["memory/device/used"] = {log_.count(scanner), unit::bytes, Better::lower};
    } else if (scanner.until("Mem Usage ")) {
      read_buffer(scanner);
    }
  }

  /// In elements, not bytes. A buffer has a part for each sector, and overflows when its fullest part does.
  void read_buffer(Scanner scanner) {
    const std::string name = segment_of(scanner.until(":").value_or(""));
    const std::string path = "memory/" + name + "/";
    results_[path + "used"] = {log_.count(scanner, "/"), unit::count, Better::lower};
    results_[path + "bound"] = {log_.count(scanner, "("), unit::count};
    scanner.until("% /");
    const double fullest = log_.count(scanner, "%");
    Metric& worst = run_.profile.metrics.try_emplace(path + "worst_use", Metric{0, unit::percent}).first->second;
    worst.value = std::max(worst.value, fullest);
  }

  void finish_event() {
    if ((!is_timed_ || awaits_table_) && !times_.empty()) {
      log_.fail_as_missing("the row \"Total Wall\" below the times");
    }
    results_.merge(times_);
    for (const auto& [path, metric] : results_) {
      auto& [mean, events] = means_.try_emplace(path, metric, 0).first->second;
      mean.value += (metric.value - mean.value) / ++events;
    }
    results_.clear();
    times_.clear();
    is_timed_ = repeats_ = awaits_table_ = false;
  }

  void finish_process() {
    if (event_number_ && !is_timed_ && times_.empty() && means_.contains(wall + "time")) {
      log_.fail_as_missing("the times of the last event");
    }
    finish_event();
    for (const auto& [path, metric] : run_.profile.metrics) {
      // O2 sizes its output buffers to fit, so those are always full.
      if (path.ends_with("/worst_use") && metric.value >= nearly_full && !path.starts_with("memory/TPC O2 ")) {
        note_once(run_.profile.warnings, fmt::format("the buffer \"{}\" is at {}% of its bound, and may overflow",
                                                     decode_segment(segments(path)[1]), metric.value));
      }
    }
    for (const auto& [path, mean] : means_) {
      run_.profile.metrics[path] = mean.first;
    }
    log_.keep(run_);
    means_.clear();
    event_number_.reset();
  }

  Log& log_;
  ReportedRun run_;
  std::map<std::string, std::pair<Metric, int>> means_;  ///< Over the process's events so far.
  Metrics times_;                                        ///< The event's latest table.
  Metrics results_;
  std::optional<double> event_number_;
  double first_count_ = 0;     ///< In the latest table.
  std::size_t columns_ = 0;    ///< Of the CSV or the Markdown table; 0 above its header.
  bool awaits_table_ = false;  ///< A run has begun since the latest table.
  bool is_timed_ = false;      ///< The latest table is whole.
  bool repeats_ = false;       ///< The event is run several times.
  bool is_async_ = false;
};

}  // namespace

std::vector<ReportedRun> read_o2(Log& log) { return O2Log(log).read(); }

}  // namespace cubisect::probes
