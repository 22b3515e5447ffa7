// madgraph4gpu: the [COUNTERS] of madevent, the report of check.exe, and the team's logs, which hold many of both.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "probes/metric_path.hpp"
#include "probes/readers/log.hpp"

namespace cubisect::probes {
namespace {

const std::string program_total = "timer/PROGRAM TOTAL/";
const std::string check_total = "timer/TOTAL/";

/// What stands between two marks; empty if either is missing.
std::string between(std::string_view text, std::string_view opening, std::string_view closing) {
  Scanner scanner(text);
  return std::string(scanner.until(opening) ? scanner.until(closing).value_or("") : "");
}

std::string file_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

class MadgraphLog {
 public:
  explicit MadgraphLog(Log& log) : log_(log) {}

  std::vector<ReportedRun> read() {
    while (const auto line = log_.next_shown()) {
      Scanner scanner(*line);
      if (scanner.until("[COUNTERS]")) {
        read_counter(scanner);
      } else if (!read_heading(scanner) && !read_cross_section(scanner)) {
        read_check(scanner);
      }
      if (const std::string_view text = trimmed(*line);
          log_.lacks_end() && !text.empty() && std::string_view("[COUNTERS").starts_with(text)) {
        log_.fail_as_missing("the rest of a [COUNTERS] line");
      }
    }
    if (announced_ && kind_ == MadgraphProgram::none) {
      log_.fail_as_missing("the results of the run that the last heading announces");
    }
    finish_run();
    log_.doubt_the_end();
    return apart_by_events(log_.runs("[COUNTERS] or EvtsPerSec lines"));
  }

 private:
  enum class MadgraphProgram { none, madevent, check };

  Metrics& metrics() { return run_.profile.metrics; }

  /// The lines that say what runs next.
  bool read_heading(Scanner scanner) {
    const std::string_view line = scanner.rest();
    if (contains(line, "*** ") && contains(line, " EXECUTE ")) {
      finish_run();
      scanner.until("*** ");
      const std::string tag(scanner.until("EXECUTE").value_or(""));
      const std::string_view title = scanner.until("***").value_or(scanner.rest());
      heading_ = {{"backend", between(tag, "-", ")")},
                  {"case", std::string(trimmed(title.substr(0, title.find("(create"))))}};
      announced_ = true;
    } else if (line.starts_with("runExe ")) {
      finish_run();
      const std::string_view threads = scanner.until(" OMP=") ? scanner.word() : "";
      heading_ = {{"backend", contains(line, "/gcheck.exe") ? "cuda" : between(line, "build.", "_")},
                  {"case", between(fmt::format("{} OMP=", line), ".exe ", "OMP=")},
                  {"threads", std::string(threads)}};
    } else if (line.starts_with("On ") && contains(line, " [CPU: ")) {
      finish_run();
      log_.set_origin("host", between(line, "On ", " ["));
      log_.set_origin("cpu", between(line, "[CPU: ", "]"));
      log_.set_origin("card", between(line, "[GPU: ", "]"));
    } else if (!announced_ && contains(line, "madevent") && contains(line, " < ")) {
      finish_run();
      const std::string_view program = scanner.until(" < ").value_or("");
      heading_ = {{"backend", between(program, "build.", "_")},
                  {"case", file_name(program)},
                  {"input", file_name(scanner.word())}};
    } else {
      return false;
    }
    return true;
  }

  /// For the lines that come before the table of counters.
  void begin_madevent() {
    if (kind_ == MadgraphProgram::check || metrics().contains(program_total + "time")) {
      finish_run();
    }
    kind_ = MadgraphProgram::madevent;
  }

  /// madevent prints it rounded and then exactly, and the team's logs have both on one line.
  bool read_cross_section(Scanner scanner) {
    if (!scanner.take("[XSECTION] Cross section =") && !scanner.take("Cross sec =") && !scanner.take("Actual xsec")) {
      return false;
    }
    begin_madevent();
    scanner.until("[");
    set_result("cross_section", scanner, "pb");
    return true;
  }

  void set_result(const std::string& name, Scanner scanner, const char* unit) {
    if (const auto value = log_.figure(scanner)) {
      metrics()["output/" + name] = {*value, unit};
    } else if (log_.lacks_end()) {
      log_.fail_as_missing("a number");
    } else {
      note_once(run_.failed_checks, fmt::format("{} is {:.20}", name, scanner.word()));
    }
  }

  void read_counter(Scanner scanner) {
    if (scanner.take("*** USING")) {
      begin_madevent();
      run_.profile.environment["timers"] = scanner.until("***").value_or(scanner.rest());
      return;
    }
    std::string line(scanner.rest());
    std::ranges::replace(line, '\t', ' ');
    scanner = Scanner(line);
    const auto heading = scanner.until(" : ");
    if (!heading) {
      log_.fail("expected a counter such as \"[COUNTERS] PROGRAM TOTAL : 1.0411s\"");
    }
    // Ids move from one version to the next, so only the label counts.
    const std::string label = segment_of(heading->substr(0, heading->rfind("( ")));
    const double time = log_.amount(scanner, "s") * seconds;
    if (label.starts_with("PROGRAM")) {
      begin_madevent();
    } else if (!metrics().contains(program_total + "time")) {
      log_.fail("expected \"[COUNTERS] PROGRAM TOTAL\" before the other counters");
    }
    // Sums of rows and parts of rows stay outside the tree of timers.
    const bool overlaps = label.starts_with("PROGRAM") || label.starts_with("OVERALL") || label.starts_with("TEST");
    const std::string path =
        label == "PROGRAM TOTAL" ? program_total : (overlaps ? "output/" : program_total) + names_.next(label) + "/";
    metrics()[path + "time"] = time_metric(time);
    covered_ += overlaps ? 0 : time;
    awaits_ = label == "Fortran Overhead" || label == "Fortran Other" ? "the counter of the MEs"
              : label == "OVERALL NON-MEs"                            ? "the counter OVERALL MEs"
              : label.ends_with(" MEs")                               ? nullptr
                                                                      : awaits_;
    if (scanner.take("for")) {
      // Some versions print the inverse of the rate.
      const double events = log_.count(scanner, "events");
      metrics()[path + "items"] = {events, unit::count};
      if (time >= 1) {
        metrics()[path + "throughput"] = {events / time * seconds, unit::per_second, Better::higher};
      }
    }
    if (log_.lacks_end() && !scanner.rest().empty() && !scanner.rest().ends_with("events/s")) {
      log_.fail_as_missing("the rest of a [COUNTERS] line");
    }
  }

  void read_check(Scanner scanner) {
    const std::string_view line = scanner.rest();
    if (scanner.take("Process") && scanner.take("= SIGMA")) {
      finish_run();
      kind_ = MadgraphProgram::check;
      cells_ = {{"process", "SIGMA" + std::string(scanner.word())},
                {"inline", contains(line, "inlineHel=1") ? "1" : ""},
                {"hardcode", contains(line, "hardcodePARAM=1") ? "1" : ""}};
      run_.profile.environment["compiler"] = between(line, "[", "]");
    } else if (line.starts_with("EvtsPerSec[") || line.starts_with("TotalTime[")) {
      read_check_figure(Scanner(line));
    } else if (contains(line, "EvtsPerSec[") && contains(line, ") = (")) {
      log_.fail(fmt::format("expected EvtsPerSec at the start of its line, and found \"{:.40}\" before it",
                            line.substr(0, line.find("EvtsPerSec["))));
    } else if (kind_ == MadgraphProgram::check) {
      read_check_detail(line);
    }
  }

  void read_check_figure(Scanner scanner) {
    const bool is_rate = scanner.rest().starts_with("EvtsPerSec");
    const std::string name = "output/" + segment_of(fmt::format("{}]", scanner.until("]").value_or("")));
    const std::string path = is_rate ? name : name + "/time";
    if (kind_ != MadgraphProgram::check || metrics().contains(path)) {
      finish_run();
      kind_ = MadgraphProgram::check;
    }
    scanner.until("= (");
    const double value = log_.amount(scanner, ")");
    metrics()[path] = is_rate ? Metric{value, unit::per_second, Better::higher} : time_metric(value * seconds);
  }

  void read_check_detail(std::string_view line) {
    Scanner scanner(line);
    if (line.starts_with("Workflow summary")) {
      const std::string device = between(line, "=", ":");
      cells_["backend"] = device == "CPP"   ? between(fmt::format("{}+", line), "/", "+")
                          : device == "HIP" ? "hip"
                                            : "cuda";
      cells_["precision"] = between(line, ":", "+");
    } else if (line.starts_with("NumberOfEntries")) {  // The team's logs keep neither this nor the timers.
      awaits_ = "the TOTAL below the timers";
    } else if (line.starts_with("Internal loops fptype_sv")) {  // Before 2022 there was no summary of the workflow.
      cells_.try_emplace("backend", between(line, "('", "'"));
    } else if (line.starts_with("FP precision")) {
      cells_.try_emplace("precision", contains(line, "FLOAT") ? "FLT" : "");
      if (scanner.until("NaN/abnormal=") && scanner.number() > 0) {
        note_once(run_.failed_checks, "some matrix elements are NaN or abnormal");
      }
    } else if (scanner.take("MeanMatrixElemValue") && scanner.take("= (")) {
      set_result("MeanMatrixElemValue", scanner, "");
    } else if (line.starts_with("==PROF== Profiling") && scanner.until("launch__registers_per_thread")) {
      metrics()["kernel/" + segment_of(between(line, "\"", "\"")) + "/registers"] = {log_.amount(scanner), unit::count};
    } else if (scanner.take("TOTAL") && scanner.take(":")) {
      metrics()[check_total + "time"] = time_metric(log_.amount(scanner, "sec") * seconds);
      awaits_ = nullptr;
    } else if (line.ends_with(" sec") && line.find_first_of("0123456789") == 0 && scanner.word().size() == 2) {
      if (const auto name = scanner.until(":")) {
        metrics()[check_total + segment_of(*name) + "/time"] = time_metric(log_.amount(scanner, "sec") * seconds);
        awaits_ = "the TOTAL below the timers";
      }
    }
  }

  void finish_madevent() {
    const auto total = metrics().find(program_total + "time");
    if (total == metrics().end()) {
      log_.fail_as_missing("\"[COUNTERS] PROGRAM TOTAL\"");
    }
    // Without its counters the program is faster, under the same banner.
    if (covered_ == 0) {
      run_.profile.environment["counters"] = "off";
    } else if (covered_ < 0.99 * total->second.value - milliseconds) {
      run_.profile.warnings.emplace_back("the counters add up to less than PROGRAM TOTAL, so some are missing");
    }
    set_resolution(metrics(), "timer", 0.1 * milliseconds);
    set_resolution(metrics(), "output", 0.1 * milliseconds);
  }

  void finish_run() {
    if (kind_ == MadgraphProgram::none) {
      log_.drop_run();
      return;
    }
    if (awaits_ != nullptr) {
      log_.fail_as_missing(awaits_);
    }
    if (kind_ == MadgraphProgram::madevent) {
      finish_madevent();
    } else if (metrics().contains("output/EvtsPerSec[MECalcOnly]") ||
               metrics().contains("output/EvtsPerSec[MatrixElems]")) {
      set_resolution(metrics(), "timer", microseconds);
    } else {
      log_.fail_as_missing("EvtsPerSec[MatrixElems] or EvtsPerSec[MECalcOnly]");
    }
    std::erase_if(cells_, [](const auto& cell) { return cell.second.empty(); });
    cells_.insert(heading_.begin(), heading_.end());
    run_.variant = variant_label(cells_);
    log_.keep(run_);
    kind_ = MadgraphProgram::none;
    cells_.clear();
    names_ = {};
    covered_ = 0;
    announced_ = false;
  }

  /// Where no heading tells runs apart, those of different sizes are still no repetitions.
  static std::vector<ReportedRun> apart_by_events(std::vector<ReportedRun> runs) {
    const auto label_of = [](const ReportedRun& run) {
      const auto& all = run.profile.metrics;
      const auto events = std::ranges::find_if(all, [](const auto& one) { return one.first.ends_with("MEs/items"); });
      return run.variant.empty() && events != all.end() ? fmt::format("events={}", events->second.value) : "";
    };
    std::set<std::string> labels;
    std::ranges::transform(runs, std::inserter(labels, labels.end()), label_of);
    labels.erase("");
    for (ReportedRun& run : runs) {
      run.variant += labels.size() > 1 ? label_of(run) : "";
    }
    return runs;
  }

  Log& log_;
  ReportedRun run_;
  MadgraphProgram kind_ = MadgraphProgram::none;
  std::map<std::string, std::string> heading_;
  std::map<std::string, std::string> cells_;  ///< What the run itself says of its variant.
  Namesakes names_;
  bool announced_ = false;
  double covered_ = 0;
  const char* awaits_ = nullptr;  ///< A line that must still come.
};

}  // namespace

std::vector<ReportedRun> read_madgraph(Log& log) { return MadgraphLog(log).read(); }

}  // namespace cubisect::probes
