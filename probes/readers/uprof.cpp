// AMD uProf's report.csv: titled sections, of which several have tables that look alike.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "probes/readers/csv.hpp"
#include "probes/readers/functions.hpp"
#include "probes/readers/log.hpp"

namespace cubisect::probes {
namespace {

class UprofReport {
 public:
  explicit UprofReport(Log& log) : log_(log) {}

  std::vector<ReportedRun> read() {
    while (const auto line = log_.next_shown()) {
      if (log_.lacks_end() && std::ranges::count(*line, '"') % 2 == 1) {
        log_.fail_as_missing("a closing quote");
      }
      // A label whose capitals someone changed must not lose its figure.
      const std::string lower = in_lower_case(*line);
      Scanner scanner(lower);
      scanner.take("\"");
      note_table(*line);
      if (scanner.take("amd uprof")) {
        finish_run();
      } else if (scanner.take("profile duration")) {
        metrics()["output/elapsed_time"] = time_metric(value(scanner, "seconds") * seconds);
        awaits_ = "the results below the profile's details";
      } else if (scanner.take("cpu details:")) {
        Scanner details(*line);
        log_.set_origin("cpu",
                        details.until("Family") ? "Family" + std::string(details.until(", Number").value_or("")) : "");
      } else if (scanner.take("monitored events")) {
        is_sampled_ = true;
      } else if (scanner.take("application performance snapshot")) {
        awaits_ = is_sampled_ ? "the table of the hottest functions" : nullptr;
      } else if (scanner.take("mpi time") && contains(lower, " seconds")) {
        metrics()["output/mpi_time"] = time_metric(value(scanner, "seconds") * seconds);
      } else if (contains(lower, " milliseconds") && scanner.until("cpu_time")) {
        interval_ = value(scanner, "milliseconds") * milliseconds;
      } else if (const auto rows = scanner.number(); rows && scanner.take("hottest")) {
        if (const bool of_functions = scanner.take("functions"); of_functions || scanner.take("processes")) {
          read_table(Scanner(*line), of_functions, *rows);
        }
      }
    }
    finish_run();
    log_.doubt_the_end();
    return log_.runs("\"Profile Duration:\" or the title HOTTEST FUNCTIONS in the first column");
  }

 private:
  Metrics& metrics() { return run_.profile.metrics; }

  /// For a line that `read_table` did not take. The first column holds all titles, labels and names.
  void note_table(std::string_view line) {
    const auto fields = contains(line, "Module") ? without_padding(fields_of(line)) : std::vector<std::string>();
    if (stray_header_ == 0 && fields.size() > 1 && std::ranges::count(fields, "Module") > 0) {
      stray_header_ = log_.number();
    }
  }

  /// Of the next field, however it is quoted and separated.
  [[nodiscard]] double value(Scanner scanner, std::string_view unit) {
    while (scanner.take(":") || scanner.take("\"") || scanner.take(",") || scanner.take(";")) {
    }
    return log_.amount(scanner, unit);
  }

  void read_table(Scanner title, bool of_functions, double most_rows) {
    title.until("Sort Event -");
    const std::string event(title.until(")").value_or(""));
    auto header = log_.next_shown();
    while (header && without_padding(fields_of(*header)).empty()) {
      header = log_.next_shown();
    }
    if (!header || log_.lacks_end()) {
      log_.fail_as_missing("the table's header");
    }
    CsvReader csv(log_);
    const char* key = of_functions ? "FUNCTION" : "PROCESS";
    const std::vector<std::string> names = without_padding(fields_of(*header));
    if (names == std::vector<std::string>{key} || names == std::vector<std::string>{key, "Module"}) {
      log_.fail(fmt::format("expected the column \"{:.40}\" in the header", event));
    }
    if (!csv.take_header(*header, {key})) {
      log_.fail(fmt::format("expected a header with the column {}, in capitals, below the table's title", key));
    }
    // Cycles are no time, and neither is a CPU_TIME without a unit, which older versions give.
    const auto timed = std::ranges::find(csv.header(), "cpu_time (seconds)", in_lower_case);
    const auto time = timed == csv.header().end() ? std::nullopt : csv.column(*timed);
    double rows = 0;
    for (; csv.next() && !csv.is_blank(); ++rows) {
      csv.require_fields(csv.column("Module").value_or(1) + 1);
      if (of_functions) {
        add_function(csv, time ? time_metric(csv.amount(time) * seconds)
                               : Metric{csv.amount(csv.column(event).value_or(1)), unit::count, Better::lower});
      } else if (time) {
        log_.require_line_end();
        metrics().try_emplace("output/cpu_time", time_metric(0)).first->second.value += csv.amount(time) * seconds;
      }
    }
    if (of_functions && rows < most_rows && log_.ahead().empty()) {
      log_.fail_as_missing(fmt::format("{} functions, or a section below them", most_rows));
    }
    if (of_functions && !time) {
      run_.profile.environment["event"] = event;
      note_once(run_.profile.warnings,
                fmt::format("the report counts {:.40} without a unit, so functions have samples and no time", event));
    }
    awaits_ = of_functions ? nullptr : awaits_;
  }

  /// Rows are never added up: a sum would fall when one of its rows left the top ten. The hottest of several with one
  /// name keeps that name, and the others go by their whole ones.
  void add_function(const CsvReader& csv, const Metric& metric) {
    const std::string_view name = csv.name(csv.column("FUNCTION"));
    const char* leaf = metric.unit == unit::nanoseconds ? "/time" : "/samples";
    if (!metrics().try_emplace("function/" + function_segment(name, "") + leaf, metric).second) {
      while (!metrics().try_emplace("function/" + names_.next(segment_of(name)) + leaf, metric).second) {
      }
    }
  }

  void finish_run() {
    if (const std::size_t line = std::exchange(stray_header_, 0);
        line > 0 && (awaits_ != nullptr || metrics().empty())) {
      log_.fail(
          fmt::format("expected the title HOTTEST FUNCTIONS above the header on line {}; the first column, with "
                      "the titles and FUNCTION, is empty, missing or moved",
                      line));
    }
    if (awaits_ != nullptr) {
      log_.fail_as_missing(awaits_);
    }
    if (!metrics().empty()) {
      set_resolution(metrics(), "function", interval_);
      set_resolution(metrics(), "output", interval_);
    }
    log_.keep(run_);
    names_ = {};
    is_sampled_ = false;
  }

  Log& log_;
  ReportedRun run_;
  Namesakes names_;
  double interval_ = milliseconds;
  bool is_sampled_ = false;
  std::size_t stray_header_ = 0;  ///< The first line that heads a table of functions and has no title.
  const char* awaits_ = nullptr;  ///< A section that must still come.
};

}  // namespace

std::vector<ReportedRun> read_uprof(Log& log) { return UprofReport(log).read(); }

}  // namespace cubisect::probes
