// VTune: the hotspots report as CSV or as text, and the summary that ends a collection.

#include <algorithm>

#include "probes/readers/csv.hpp"
#include "probes/readers/functions.hpp"
#include "probes/readers/log.hpp"

namespace cubisect::probes {
namespace {

/// Of user-mode sampling; the driver's is finer.
constexpr double sampling_interval = 10 * milliseconds;
constexpr const char* cpu_time = "output/cpu_time";

class VtuneReport {
 public:
  explicit VtuneReport(Log& log) : log_(log) {}

  std::vector<ReportedRun> read() {
    while (const auto line = log_.next_shown()) {
      Scanner scanner(*line);
      if (scanner.until("Elapsed Time:")) {
        finish_run();
        metrics()["output/elapsed_time"] = time_metric(log_.amount(scanner, "s") * seconds);
      } else if (scanner.take("CPU Time:") && !metrics().empty() && number_size(scanner.rest()) > 0) {
        metrics().try_emplace(cpu_time, time_metric(log_.amount(scanner, "s") * seconds));
      } else if (scanner.take("Collection and Platform Info")) {
        is_whole_ = true;
      } else if (scanner.take("Computer Name:")) {
        log_.set_origin("host", scanner.rest());
      } else if (csv_.take_header(*line, {"Function", "CPU Time"})) {
        read_table();
      }
    }
    finish_run();
    log_.doubt_the_end();
    return log_.runs("a header with Function and CPU Time, or a summary with \"Elapsed Time:\"",
                     {{{"Function", "CPU Time"}, {"Module", "Function (Full)", "Source File", "Start Address"}}});
  }

 private:
  Metrics& metrics() { return run_.profile.metrics; }

  /// Names repeat, for overloads and for static functions.
  void add(double time) {
    const std::string_view name = csv_.name(csv_.column("Function"));
    const std::string_view module = csv_.field(csv_.column("Module"));
    sum_ += time;
    if (name != "[Others]") {
      const std::string path = "function/" + function_segment(name, module) + "/time";
      metrics().try_emplace(path, time_metric(0)).first->second.value += time;
    }
  }

  void read_table() {
    if (has_table_) {
      finish_run();
    }
    has_table_ = true;
    const auto column = csv_.column("CPU Time");
    while (csv_.next()) {
      Scanner time(csv_.field(column));
      const bool is_row = number_size(time.rest()) > 0;
      if (log_.lacks_end() && (!is_row || csv_.header().back() == "CPU Time") && !csv_.is_blank()) {
        log_.require_line_end();
      }
      if (csv_.row() == csv_.header() || (!is_row && (csv_.is_aligned() || contains(csv_.row().front(), "Time:")))) {
        log_.unread();
        return;
      }
      if (csv_.is_aligned()) {
        add(log_.amount(time, "s") * seconds);
      } else if (is_row || without_padding(csv_.row()).size() >= csv_.header().size()) {
        csv_.require_fields(csv_.header().size());
        add(csv_.amount(column) * seconds);
      }
    }
  }

  void finish_run() {
    if (metrics().empty()) {
      return;
    }
    // The summaries of some analyses have only the elapsed time.
    if (sum_ == 0 && (has_table_ || (!metrics().contains(cpu_time) && !is_whole_))) {
      log_.fail_as_missing("the CPU time of the program and its functions");
    }
    if (has_table_) {
      metrics().try_emplace(cpu_time, time_metric(sum_));
    }
    set_resolution(metrics(), "function", sampling_interval);
    set_resolution(metrics(), "output", sampling_interval);
    log_.keep(run_);
    log_.set_origin("host", "");
    has_table_ = is_whole_ = false;
    sum_ = 0;
  }

  Log& log_;
  CsvReader csv_{log_};
  ReportedRun run_;
  bool has_table_ = false;
  bool is_whole_ = false;  ///< The summary's last section has come.
  double sum_ = 0;
};

}  // namespace

std::vector<ReportedRun> read_vtune(Log& log) { return VtuneReport(log).read(); }

}  // namespace cubisect::probes
