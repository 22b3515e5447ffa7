// Grid: the logs of Benchmark_dwf, Benchmark_usqcd and HMC programs, and Benchmark_usqcd's CSV. A process is one run.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "probes/readers/csv.hpp"
#include "probes/readers/log.hpp"

namespace cubisect::probes {
namespace {

/// What Benchmark_dwf itself allows.
constexpr double largest_norm_diff = 1e-4;

Metric flops(double value) { return {value, "Mflop/s", Better::higher}; }

/// Grid runs labels and numbers together, as in "r_e-nan", so only a letter or a slash beside it makes it part of a
/// name.
bool has_nan(std::string_view text) {
  const auto is_letter = [&](std::size_t place) {
    return place < text.size() && (std::isalpha(static_cast<unsigned char>(text[place])) != 0 || text[place] == '/');
  };
  for (std::size_t place = text.find("nan"); place != std::string_view::npos; place = text.find("nan", place + 1)) {
    if (!is_letter(place - 1) && !is_letter(place + 3)) {
      return true;
    }
  }
  return false;
}

/// A table of Benchmark_usqcd's CSV. Behind its `keys` stands a column whose name is the unit.
struct GridTable {
  const char* name;  ///< Empty for the summary, which has a column for each action before the unit.
  std::vector<std::string> keys;
};

/// The one that has most of these cells among its keys; null if none has any.
const GridTable* table_with(const std::vector<std::string>& cells) {
  static const std::vector<GridTable> tables{{"memory", {"Bytes"}},
                                             {"GEMM", {"M", "N", "K", "BATCH"}},
                                             {"communications", {"Packet bytes", "direction"}},
                                             {"", {"L"}}};
  const auto shared = [&](const GridTable& table) {
    return std::ranges::count_if(table.keys,
                                 [&](const std::string& key) { return std::ranges::count(cells, key) > 0; });
  };
  const auto best = std::ranges::max_element(tables, {}, shared);
  return shared(*best) > 0 ? &*best : nullptr;
}

bool is_grid_unit(const std::string& cell) { return contains(cell, "/s per "); }

class GridLog {
 public:
  explicit GridLog(Log& log) : log_(log) {}

  std::vector<ReportedRun> read() {
    while (const auto line = log_.next_shown()) {
      Scanner scanner(*line);
      if (scanner.until("Grid : ") && scanner.until(":")) {
        if (Scanner stamp = scanner; stamp.number() && (stamp.take("s :") || stamp.take("ms :"))) {
          scanner = stamp;
        }
        read_message(scanner);
      } else if (scanner.until("Current Grid git commit hash=")) {
        finish_run();
        run_.commit = scanner.until(":").value_or("");
        if (contains(scanner.rest(), "uncommited changes")) {
          run_.profile.warnings.emplace_back("Grid was built with uncommitted changes");
        }
      } else if (scanner.until("Device identifier:")) {
        finish_run();
        gpu_ = scanner.rest();
      } else if (!process_.header.empty() || contains(*line, "/s per ") || scanner.take("Bytes")) {
        read_csv(*line);
      }
      if (log_.lacks_end() && line->starts_with("Grid") && !metrics().empty()) {
        log_.fail_as_missing("a line end, or \"Grid Finalize\"");
      }
    }
    finish_run();
    log_.doubt_the_end();
    return log_.runs("\"mflop/s\", a trajectory's time or Benchmark_usqcd's tables");
  }

 private:
  /// What is known of the process that is being read.
  struct GridProcess {
    std::map<std::string, std::string> cells;
    Namesakes names;
    std::string action, volume, path;
    std::optional<double> call_time;
    double trajectories = 0;
    bool finalized = false;
    const char* awaits = nullptr;     ///< A line that must still come.
    std::vector<std::string> header;  ///< Of the CSV's present table.
  };

  Metrics& metrics() { return run_.profile.metrics; }

  /// One log uses a name for several benchmarks, always in the same order.
  std::string new_path(const std::string& name) { return "output/" + segment_of(process_.names.next(name)); }

  void read_message(Scanner scanner) {
    const std::string_view text = scanner.rest();
    if (has_nan(text)) {
      if (run_.failed_checks.empty()) {
        run_.failed_checks.push_back(fmt::format("printed a NaN: \"{:.60}\"", text));
      }
    } else if (contains(text, "Grid Finalize")) {
      process_.finalized = true;
      finish_run();
    } else if (scanner.take("norm diff") || scanner.take("norm dag diff")) {
      check_norm(text, scanner);
    } else if (!read_layout(scanner) && !read_flops(scanner)) {
      read_hmc(scanner);
    }
  }

  void check_norm(std::string_view text, Scanner scanner) {
    scanner.take(scanner.rest().starts_with("even") ? "even" : "odd");
    if (!log_.lacks_end() && (scanner.take("inf") || log_.figure(scanner) > largest_norm_diff)) {
      // Some versions have no true reference for the adjoint under Dirichlet boundaries.
      note_once(contains(text, "dag") ? run_.profile.warnings : run_.failed_checks,
                fmt::format("the result differs from Grid's reference: \"{}\"", segment_of(text.substr(0, 60))));
    }
  }

  bool read_layout(Scanner scanner) {
    const char* name = scanner.take("Global lattice size") || scanner.take("Full Dimensions") ? "grid"
                       : scanner.take("MPI tasks")                                            ? "mpi"
                       : scanner.take("OpenMP threads")                                       ? "threads"
                                                                                              : nullptr;
    if (name == nullptr || !scanner.take(":")) {
      return false;
    }
    std::string value;
    for (scanner.take("["); const auto size = scanner.number();) {
      value += fmt::format("{}{}", value.empty() ? "" : ".", *size);
    }
    process_.cells.try_emplace(name, value);
    return true;
  }

  bool read_flops(Scanner scanner) {
    const std::string_view text = scanner.rest();
    const bool is_deo = scanner.take("Deo ");
    if (scanner.take("mflop/s")) {
      read_rate(scanner, is_deo);
    } else if (scanner.take("Called Dw ") && scanner.until("times in")) {
      process_.call_time = log_.amount(scanner, "us") * microseconds;
      process_.awaits = "the mflop/s of these calls";
    } else if (const auto action = scanner.until(" dslash 4D")) {
      process_.action = *action;
    } else if (text.starts_with("Benchmark ") && contains(text, "local volume") && scanner.until(" on ")) {
      process_.volume = scanner.word();
    } else if (scanner.take("Comparison point") && scanner.take("result:")) {
      metrics()["output/comparison_point"] = flops(log_.amount(scanner, "Mflop/s"));
    } else {
      return false;
    }
    return true;
  }

  void read_rate(Scanner scanner, bool is_deo) {
    const char* leaf = scanner.take("per rank") ? "/per_rank" : scanner.take("per node") ? "/per_node" : nullptr;
    const bool has_sign = scanner.take("=");
    if (leaf == nullptr && has_sign) {
      process_.path = new_path(fmt::format("{} {} {}", process_.action, process_.volume, is_deo ? "Deo" : "Dw"));
      metrics()[process_.path] = flops(log_.amount(scanner));
      if (const auto time = std::exchange(process_.call_time, std::nullopt)) {
        metrics()[process_.path + "/time"] = time_metric(*time);
      }
      process_.awaits = nullptr;
    } else if (leaf != nullptr && !process_.path.empty()) {
      metrics()[process_.path + leaf] = flops(log_.amount(scanner));
    }
  }

  void read_hmc(Scanner scanner) {
    if (scanner.take("-- # Trajectory =")) {
      process_.awaits = "the time of the last trajectory";
    } else if (scanner.take("Total time for trajectory (s):")) {
      add_trajectory(log_.amount(scanner) * seconds);
    } else if (scanner.take("Total H after trajectory") && scanner.until("dH =")) {
      if (const auto change = log_.figure(scanner)) {
        metrics()["output/dH"] = {*change};
      } else {
        note_once(run_.failed_checks, fmt::format("dH is {:.20}", scanner.word()));
      }
    } else if (scanner.take("Metropolis_test --")) {
      metrics().try_emplace("output/accepted", Metric{0, unit::count}).first->second.value +=
          scanner.take("ACCEPTED") ? 1 : 0;
    } else if (scanner.take("Plaquette: [") && scanner.until("]")) {
      const bool is_negative = scanner.take("-");
      metrics()["output/plaquette"] = {log_.amount(scanner) * (is_negative ? -1 : 1)};
    }
  }

  /// The first is a cold one, so it stays out of the mean where there are others.
  void add_trajectory(double time) {
    metrics().try_emplace("output/trajectory/first", time_metric(time));
    Metric& mean = metrics().try_emplace("output/trajectory", time_metric(time)).first->second;
    mean.value += (time - mean.value) / std::max(process_.trajectories++, 1.0);
    metrics()["output/trajectory/count"] = {process_.trajectories, unit::count};
    process_.awaits = nullptr;
  }

  /// Titled tables, whose last header cell gives the unit.
  void read_csv(std::string_view line) {
    const std::vector<std::string> cells = without_padding(fields_of(line));
    const auto is_number = [](const std::string& cell) { return Spelling(cell).is_number(); };
    if (std::ranges::none_of(cells, is_number)) {
      if (table_with(cells) != nullptr || is_grid_unit(in_lower_case(line))) {
        if (cells.front() == "Bytes" && !process_.header.empty()) {
          finish_run();
        }
        process_.header = cells;
      }
    } else if (!process_.header.empty() && (cells.front().empty() || is_number(cells.front())) && !is_total(cells)) {
      read_csv_row(cells);
    }
  }

  [[noreturn]] void fail_in_header(std::string_view what) const {
    log_.fail(
        fmt::format("expected {} in the header \"{:.100}\"", what, fmt::to_string(fmt::join(process_.header, ", "))));
  }

  /// Only a row shows that the line above it was meant as a header. The columns name the metric, so none may differ.
  [[nodiscard]] const GridTable& checked_table() const {
    const std::vector<std::string>& header = process_.header;
    const auto require = [&](bool holds, const std::string& what) {
      if (!holds) {
        fail_in_header(what);
      }
    };
    const GridTable* table = table_with(header);
    if (table == nullptr) {
      fail_in_header(contains(header.front(), ",") ? "no tab or semicolon beside the commas"
                                                   : R"(the column "Bytes", "M", "Packet bytes" or "L")");
    }
    for (const std::string& key : table->keys) {
      require(std::ranges::count(header, key) > 0, fmt::format("the column \"{}\"", key));
    }
    require(std::ranges::any_of(header, is_grid_unit), R"(a column with the unit, such as "GB/s per node",)");
    const bool is_in_order =
        std::ranges::mismatch(table->keys, header).in1 == table->keys.end() && is_grid_unit(header.back());
    require(is_in_order && (*table->name == '\0' || header.size() == table->keys.size() + 1),
            fmt::format("only Grid's own columns, {} first and the unit last,", fmt::join(table->keys, ", ")));
    return *table;
  }

  /// A size, without what a spreadsheet puts between its thousands.
  [[nodiscard]] std::string label_of(const std::string& cell) {
    return Spelling(cell).is_number() ? fmt::format("{}", log_.cell(cell, Digits::whole)) : cell;
  }

  void read_csv_row(const std::vector<std::string>& cells) {
    const std::vector<std::string>& header = process_.header;
    std::string name = checked_table().name;
    const bool is_summary = name.empty();
    const std::size_t width = header.size() - (is_summary ? 1 : 0);
    log_.require_line_end();
    for (std::size_t column = 0; column < width; ++column) {
      if (column >= cells.size() || cells[column].empty()) {
        log_.fail(fmt::format("expected a value in the column \"{:.40}\", which is empty here", header[column]));
      }
    }
    if (cells.size() > width) {
      log_.fail(fmt::format("expected the row to end with the column \"{:.40}\", and found \"{:.40}\" behind it",
                            header[width - 1], cells[width]));
    }
    const auto set = [&](const std::string& name, const std::string& cell) {
      metrics()[new_path(name)] = {log_.cell(cell), contains(header.back(), "GB/s") ? "GB/s" : "Gflop/s",
                                   Better::higher};
    };
    for (std::size_t column = 1; column < width; ++column) {
      name += is_summary ? "" : " " + label_of(cells[column - 1]);
      if (is_summary) {
        set(fmt::format("{} {}^4", header[column], cells.front()), cells[column]);
      }
    }
    if (!is_summary) {
      set(name, cells.back());
    }
  }

  void finish_run() {
    if (run_.failed_checks.empty() && process_.awaits != nullptr) {
      log_.fail_as_missing(process_.awaits);
    }
    if (metrics().empty()) {
      process_ = {};
      run_.failed_checks.clear();
      log_.drop_run();
      return;
    }
    if (!process_.finalized && process_.header.empty()) {
      run_.profile.warnings.emplace_back(
          "a run has no \"Grid Finalize\", so its log may be cut off between two results");
    }
    if (run_.failed_checks.empty() && !process_.action.empty() && !metrics().contains("output/comparison_point")) {
      log_.fail_as_missing("the comparison point that ends Benchmark_usqcd");
    }
    if (process_.trajectories == 1) {
      run_.profile.warnings.emplace_back("a single trajectory is a cold one; with more, the first is left out");
    }
    if (!gpu_.empty()) {
      run_.profile.environment["gpu"] = gpu_;
    }
    run_.variant = variant_label(process_.cells);
    log_.keep(run_);
    process_ = {};
    gpu_.clear();
  }

  Log& log_;
  ReportedRun run_;
  GridProcess process_;
  std::string gpu_;
};

}  // namespace

std::vector<ReportedRun> read_grid(Log& log) { return GridLog(log).read(); }

}  // namespace cubisect::probes
