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
  explicit VtuneReport(const Source& source)
      : log_(source, "export it with `vtune -report hotspots -r RESULT -group-by function -format csv`") {}

  std::vector<ReportedRun> read() {
    while (const auto line = log_.next_shown()) {
      Scanner scanner(*line);
      if (scanner.until("Elapsed Time:")) {
        finish_run();
        metrics()["output/elapsed_time"] = time_metric(log_.amount(scanner, "s") * seconds);
      } else if (scanner.take("CPU Time:") && !metrics().empty() && Scanner(scanner).number()) {
        metrics().try_emplace(cpu_time, time_metric(log_.amount(scanner, "s") * seconds));
      } else if (csv_.take_header(*line, {"Function", "CPU Time"})) {
        do {
          read_csv();
        } while (csv_.row() == csv_.header());
      } else if (line->starts_with("Function ") && contains(*line, " CPU Time")) {
        read_text(std::string(*line));
      }
    }
    finish_run();
    log_.doubt_the_end();
    return log_.runs("a header with Function and CPU Time, or a summary with \"Elapsed Time:\"");
  }

 private:
  Metrics& metrics() { return run_.profile.metrics; }

  /// Names repeat, for overloads and for static functions.
  void add(std::string_view name, std::string_view module, double time) {
    sum_ += time;
    if (name != "[Others]") {
      const std::string path = "function/" + function_segment(name, module) + "/time";
      metrics().try_emplace(path, time_metric(0)).first->second.value += time;
    }
  }

  void begin_table() {
    if (has_table_) {
      finish_run();
    }
    has_table_ = true;
  }

  void read_csv() {
    begin_table();
    while (csv_.next() && csv_.row() != csv_.header()) {
      if (csv_.is_blank() || csv_.row().front().starts_with("vtune:")) {
        continue;
      }
      csv_.require_fields(csv_.header().size());
      if (log_.lacks_end() && csv_.header().back() == "CPU Time") {
        log_.fail_as_cut("a line end after the last number");
      }
      add(csv_.field(csv_.column("Function")), csv_.field(csv_.column("Module")),
          csv_.amount(csv_.column("CPU Time")) * seconds);
    }
  }

  /// The columns have the widths of the dashes below the header.
  void read_text(const std::string& header) {
    begin_table();
    const std::string rule(log_.next_shown().value_or(""));
    const auto cell = [&](std::string_view line, std::string_view name) {
      for (std::size_t from = rule.find('-'); from < std::min(header.size(), line.size());) {
        const std::size_t end = rule.find(' ', from);
        if (trimmed(std::string_view(header).substr(from, end - from)) == name) {
          return trimmed(line.substr(from, end - from));
        }
        from = rule.find('-', end);
      }
      return std::string_view();
    };
    while (const auto line = log_.next_shown()) {
      Scanner time(cell(*line, "CPU Time"));
      if (!time.rest().ends_with('s') || !Scanner(time).number()) {
        if (log_.lacks_end()) {
          log_.fail_as_cut("a function and its CPU time");
        }
        return;
      }
      add(cell(*line, "Function"), cell(*line, "Module"), log_.amount(time, "s") * seconds);
    }
  }

  void finish_run() {
    if (metrics().empty()) {
      return;
    }
    if (sum_ == 0 && (has_table_ || !metrics().contains(cpu_time))) {
      log_.fail_as_cut("the CPU time of the program and its functions");
    }
    metrics().try_emplace(cpu_time, time_metric(sum_));
    set_resolution(metrics(), "function", sampling_interval);
    set_resolution(metrics(), "output", sampling_interval);
    log_.keep(run_);
    has_table_ = false;
    sum_ = 0;
  }

  Log log_;
  CsvReader csv_{log_};
  ReportedRun run_;
  bool has_table_ = false;
  double sum_ = 0;
};

}  // namespace

std::vector<ReportedRun> read_vtune(const Source& source) { return VtuneReport(source).read(); }

}  // namespace cubisect::probes
