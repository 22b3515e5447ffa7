// Nsight Compute. As CSV, the details page has a row for each launch and metric; a summary has one for each kernel and
// metric; the raw page has one for each launch, below a row of units. As text, each has tables below a launch's line.

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "probes/metric_path.hpp"
#include "probes/readers/activity.hpp"
#include "probes/readers/csv.hpp"
#include "probes/readers/log.hpp"
#include "probes/trace/occupancy.hpp"
#include "probes/units.hpp"

namespace cubisect::probes {
namespace {

enum NcuFigure {
  duration,
  occupancy,
  achieved_occupancy,
  registers,
  static_shared,
  dynamic_shared,
  sms,
  resident_warps,
  grid_size,
  block_size,
  warp_limit,
  register_limit,
  shared_limit,
  block_limit,
  figure_count
};

/// As the details page and as the raw page call them.
const std::map<std::string_view, NcuFigure> figures_by_name{
    {"Duration", duration},
    {"gpu__time_duration.sum", duration},
    {"gpu__time_duration.avg", duration},
    {"gpu__time_active.sum", duration},
    {"gpu__time_active.avg", duration},
    {"Theoretical Occupancy", occupancy},
    {"sm__maximum_warps_per_active_cycle_pct", occupancy},
    {"Achieved Occupancy", achieved_occupancy},
    {"sm__warps_active.avg.pct_of_peak_sustained_active", achieved_occupancy},
    {"Registers Per Thread", registers},
    {"launch__registers_per_thread", registers},
    {"Static Shared Memory Per Block", static_shared},
    {"launch__shared_mem_per_block_static", static_shared},
    {"Dynamic Shared Memory Per Block", dynamic_shared},
    {"launch__shared_mem_per_block_dynamic", dynamic_shared},
    {"# SMs", sms},
    {"launch__sm_count", sms},
    {"Theoretical Active Warps per SM", resident_warps},
    {"sm__maximum_warps_avg_per_active_cycle", resident_warps},
    {"Grid Size", grid_size},
    {"launch__grid_size", grid_size},
    {"Block Size", block_size},
    {"launch__block_size", block_size},
    {"Block Limit Warps", warp_limit},
    {"launch__occupancy_limit_warps", warp_limit},
    {"Block Limit Registers", register_limit},
    {"launch__occupancy_limit_registers", register_limit},
    {"Block Limit Shared Mem", shared_limit},
    {"launch__occupancy_limit_shared_mem", shared_limit},
    {"Block Limit SM", block_limit},
    {"launch__occupancy_limit_blocks", block_limit},
};

/// With --print-metric-name label-name, a metric has both: "Duration (gpu__time_duration.sum)".
std::optional<NcuFigure> figure_named(std::string_view name) {
  if (const std::size_t bracket = name.rfind(" ("); name.ends_with(')') && bracket != std::string_view::npos) {
    name = name.substr(bracket + 2, name.size() - bracket - 3);
  }
  const auto known = figures_by_name.find(name);
  return known == figures_by_name.end() ? std::nullopt : std::optional(known->second);
}

/// One launch; in a summary, all the launches of one kernel and shape.
struct NcuLaunch {
  std::string key;
  std::string process, symbol, grid, block, host, capability;
  std::uint64_t count = 1;
  bool is_summary = false;
  std::array<std::optional<double>, figure_count> figures{};
  std::optional<double> shortest, longest;

  [[nodiscard]] std::uint32_t size(NcuFigure figure) const { return whole(figures[figure].value_or(0)); }

  /// From "(256, 1, 1)". Older files have only the product, as a metric.
  [[nodiscard]] std::array<std::uint32_t, 3> dimensions(const std::string& text, NcuFigure product) const {
    std::array<std::uint32_t, 3> axes{size(product), 1, 1};
    static const RE2 triple(R"(\((\d+), (\d+), (\d+)\))");
    RE2::FullMatch(text, triple, axes.data(), &axes[1], &axes[2]);
    return axes;
  }
};

LaunchShape shape_of(const NcuLaunch& entry) {
  const auto& figures = entry.figures;
  LaunchShape shape{.symbol = entry.symbol,
                    .grid = entry.dimensions(entry.grid, grid_size),
                    .block = entry.dimensions(entry.block, block_size),
                    .registers = entry.size(registers),
                    .shared_bytes = entry.size(static_shared) + entry.size(dynamic_shared),
                    .occupancy = figures[occupancy]};
  if (figures[warp_limit] && figures[register_limit] && figures[shared_limit] && figures[block_limit]) {
    shape.limiter =
        limiter_of({*figures[warp_limit], *figures[register_limit], *figures[shared_limit], *figures[block_limit]});
  }
  // The details page does not say how many warps an SM holds, but it follows from these two.
  if (figures[occupancy] > 0) {
    const double warps_per_sm = std::round(100 * figures[resident_warps].value_or(0) / *figures[occupancy]);
    shape.thread_slots = 32 * warps_per_sm * entry.size(sms);
  }
  return shape;
}

/// Puts together the launches of one run, from their metrics.
class NcuRun {
 public:
  /// Reads the average or only value (0), the minimum (1) or the maximum (2) of a metric, where it has one.
  using Values = std::function<std::optional<double>(std::size_t which, Digits digits)>;

  explicit NcuRun(Log& log) : log_(log), tally_(log.source().kernels) {}

  [[nodiscard]] bool is_at(const std::string& key) const { return entry_ && entry_->key == key; }
  [[nodiscard]] bool has_process(const std::string& id) const {
    return processes_.contains(id) || (entry_ && entry_->process == id);
  }
  void set_model(std::string_view model) { add_to_list(models_, model); }

  void begin(NcuLaunch entry) {
    finish_entry();
    add_to_list(hosts_, entry.host);
    add_to_list(capabilities_, entry.capability.empty() ? "" : fmt::format("CC {}", entry.capability));
    entry_ = std::move(entry);
  }

  /// Of two names for one figure, the first counts.
  void set(NcuFigure figure, std::string_view unit, const Values& values) {
    if (entry_->figures[figure]) {
      return;
    }
    seen_ |= 1U << figure;
    const auto scale = unit_ratio(unit.substr(0, unit.find('/')), figure == duration ? "ns" : "B");
    // Counts and base units have no fractions.
    const bool is_whole = scale.value_or(1) == 1 && figure != occupancy && figure != achieved_occupancy;
    const auto amount = [&](std::size_t which) {
      const auto value = values(which, is_whole ? Digits::whole : Digits::any);
      if (value > 1e15 || (value && figure == duration && !scale)) {
        log_.fail(
            fmt::format("expected {} and found \"{:g} {:.40}\"", scale ? "less" : "a unit of time", *value, unit));
      }
      return value ? std::optional(*value * scale.value_or(1)) : std::nullopt;
    };
    entry_->figures[figure] = amount(0);
    if (figure == duration) {
      entry_->shortest = amount(1);
      entry_->longest = amount(2);
    }
  }

  /// Text has no header to show where one report ends and the next starts.
  void keep(bool may_be_joined) {
    finish_entry();
    ReportedRun run{tally_.profile()};
    if (run.profile.kernels.empty()) {
      log_.fail(shapes_.empty() ? "expected a launch below the header" : "expected more events than are left out");
    }
    run.profile.metrics.merge(extremes_);
    if (!models_.empty()) {
      run.profile.environment["gpu"] = models_;
    }
    if (!run.profile.metrics.contains("gpu/time")) {
      run.profile.warnings.emplace_back("ncu recorded no durations; give it --metrics gpu__time_duration.sum");
    }
    if (may_be_joined && processes_.size() > 1) {
      run.profile.warnings.emplace_back(
          "several processes were added up as one run; give separate runs as separate files");
    }
    log_.set_origin("host", hosts_);
    log_.set_origin("card", capabilities_);
    log_.keep(run);
  }

 private:
  void finish_entry() {
    if (!entry_) {
      return;
    }
    // A launch without its time would make its kernel look fast.
    if (!entry_->figures[duration] && (seen_ & 1U << duration) != 0) {
      log_.fail(
          fmt::format("expected a time for every launch, but ncu could not measure one of {:.60}", entry_->symbol));
    }
    if (seen_ != first_seen_.value_or(seen_)) {
      const std::string what =
          fmt::format("a time and the same metrics for every launch, but {:.60} differs", entry_->symbol);
      (seen_ & ~*first_seen_) == 0 ? log_.fail_as_missing(what) : log_.fail("expected " + what);
    }
    if (seen_ == 0) {
      log_.fail("expected a duration, launch statistics or occupancy among the metrics, and ncu collected only others");
    }
    first_seen_ = std::exchange(seen_, 0);

    const LaunchShape shape = shape_of(*entry_);
    const auto [known, is_new] = shapes_.try_emplace(
        std::tuple(shape.symbol, shape.grid, shape.block, shape.registers, shape.shared_bytes, shape.occupancy));
    if (is_new) {
      known->second = tally_.add_shape(shape);
    }
    tally_.add({.shape = known->second,
                .duration_ns = entry_->figures[duration],
                .process = processes_.try_emplace(entry_->process, processes_.size()).first->second,
                .achieved_occupancy = entry_->figures[achieved_occupancy],
                .count = entry_->count});
    if (entry_->shortest && entry_->longest) {
      add_extremes(tally_.name(known->second));
    }
    entry_.reset();
  }

  void add_extremes(const std::string& kernel) {
    const auto extreme = [&](const char* leaf, double value) -> double& {
      return extremes_.try_emplace(kernel_metric(kernel, leaf), Metric{value, unit::nanoseconds}).first->second.value;
    };
    double& shortest = extreme("shortest_launch", *entry_->shortest);
    double& longest = extreme("longest_launch", *entry_->longest);
    shortest = std::min(shortest, *entry_->shortest);
    longest = std::max(longest, *entry_->longest);
  }

  using ShapeKey = std::tuple<std::string, Dimensions, Dimensions, std::uint32_t, std::uint32_t, std::optional<double>>;

  Log& log_;
  KernelTally tally_;
  std::optional<NcuLaunch> entry_;
  unsigned seen_ = 0;  ///< A bit for each figure that the entry has a row or column for.
  std::optional<unsigned> first_seen_;
  std::map<ShapeKey, std::size_t> shapes_;
  std::map<std::string, std::size_t> processes_;
  std::string models_, hosts_, capabilities_;
  Metrics extremes_;
};

bool is_unmeasured(std::string_view value) { return value.empty() || value == "n/a" || value == "nan"; }

/// Reads one CSV table, from below its header.
class NcuTable {
 public:
  NcuTable(Log& log, CsvReader& csv) : log_(log), csv_(csv), run_(log) {}

  void read() {
    const bool is_raw = !csv_.any_column({"Metric Name", "Metric Unit", "Metric Value"});
    if (!is_raw) {
      csv_.require_column("Metric Name");
    }
    const std::vector<std::string> units = is_raw && csv_.next() ? csv_.row() : std::vector<std::string>();
    if (is_raw && (units.size() < csv_.header().size() || !field("Kernel Name").empty())) {
      log_.fail("expected the raw page's row of units");
    }
    while (csv_.next()) {
      if (std::ranges::count(csv_.row(), "Kernel Name") > 0) {
        log_.unread();
        break;
      }
      // Messages of ncu and of the program stand between the rows.
      const bool starts_with_id = Spelling(csv_.field(csv_.any_column({"ID", "Process ID"}))).is_number();
      if (csv_.row().size() > 1 ? starts_with_id || !field("Kernel Name").empty()
                                : starts_with_id && log_.lacks_end()) {
        is_raw ? read_raw_row(units) : read_details_row();
      }
    }
    run_.keep(false);
  }

 private:
  [[nodiscard]] std::string field(std::string_view name) const { return std::string(csv_.field(csv_.column(name))); }

  void set(std::string_view name, std::string_view unit, const std::array<std::optional<std::size_t>, 3>& columns) {
    if (const auto figure = figure_named(name)) {
      run_.set(*figure, unit, [&](std::size_t which, Digits digits) {
        return is_unmeasured(csv_.field(columns[which])) ? std::nullopt
                                                         : std::optional(csv_.amount(columns[which], digits));
      });
    }
  }

  void read_raw_row(const std::vector<std::string>& units) {
    csv_.require_fields(csv_.header().size());
    begin_entry();
    for (std::size_t column = 0; column < csv_.header().size(); ++column) {
      // The columns with spaces in their names describe the launch, and are no metrics.
      if (const std::string& name = csv_.header()[column]; !contains(name, " ")) {
        set(name, units[column], {column});
      }
    }
    run_.set_model(field("device__attribute_display_name"));
  }

  void read_details_row() {
    const auto value = csv_.any_column({"Average", "Metric Value"});
    if (!value) {
      log_.fail("expected a column \"Metric Value\" or \"Average\" in the header");
    }
    csv_.require_fields(*value + 1);
    begin_entry();
    if (figure_named(field("Metric Name")) == duration && !is_unmeasured(csv_.field(value))) {
      csv_.require_column("Metric Unit");
      csv_.require_filled(csv_.column("Metric Unit"));
    }
    set(field("Metric Name"), field("Metric Unit"), {value, csv_.column("Minimum"), csv_.column("Maximum")});
  }

  void begin_entry() {
    NcuLaunch entry{.process = field("Process ID"),
                    .symbol = std::string(csv_.name(csv_.column("Kernel Name"))),
                    .grid = field("Grid Size"),
                    .block = field("Block Size"),
                    .host = field("Host Name"),
                    .capability = field("CC")};
    entry.key = fmt::format("{} {} {} {} {} {} {}", field("ID"), entry.process, entry.symbol, entry.grid, entry.block,
                            entry.host, field("Device"));
    if (run_.is_at(entry.key)) {
      if (field("ID").empty() && !csv_.column("Invocations") && field("Metric Name") == first_metric_) {
        log_.fail("expected numbers in the column \"ID\", which tells the launches of a kernel apart");
      }
      return;
    }
    first_metric_ = field("Metric Name");
    // A spreadsheet takes it for a number.
    std::ranges::replace(entry.capability, ',', '.');
    entry.capability += entry.capability.empty() || contains(entry.capability, ".") ? "" : ".0";
    const auto invocations = csv_.column("Invocations");
    entry.count = invocations ? std::max(whole(csv_.amount(invocations, Digits::whole)), 1U) : 1;
    run_.begin(std::move(entry));
  }

  Log& log_;
  CsvReader& csv_;
  NcuRun run_;
  std::string first_metric_;  ///< Of the launch that is being read.
};

/// Reads the text form, line by line.
class NcuText {
 public:
  explicit NcuText(Log& log) : log_(log) {}

  void read(const std::string& line) {
    static const RE2 process(R"(\[(\d+)\] .+@(\S+))");
    if (std::string id, host; line.starts_with('[') && RE2::FullMatch(line, process, &id, &host)) {
      if (run_ && run_->has_process(id) && host == host_) {
        finish();
      }
      process_ = id;
      host_ = host;
    } else if (line.starts_with("==PROF== Connected")) {
      finish();
    } else if (contains(line, ", Context ") || contains(line, ", Device ")) {
      read_launch(line);
    } else if (announced_ && line.starts_with("---")) {
      // Only a table shows that the line above was ncu's, and not the program's.
      is_summary_ = announced_->is_summary;
      (run_ ? *run_ : run_.emplace(log_)).begin(*std::exchange(announced_, std::nullopt));
    } else if (run_ && !announced_) {
      read_metric(line);
    }
  }

  void finish() {
    if (run_ && announced_) {
      log_.fail_as_missing(fmt::format("the metrics of {:.60}", announced_->symbol));
    }
    if (run_) {
      run_->keep(true);
    }
    run_.reset();
  }

 private:
  /// "fit(float *) (64, 1, 1)x(256, 1, 1), Context 1, …". Older versions have a date in place of the shape.
  void read_launch(const std::string& line) {
    static const RE2 launch(R"((.+?)(?: (\(\d+, \d+, \d+\))x(\(\d+, \d+, \d+\)))?(?:, \d{4}-\w+-\d+ [\d:]+)?)"
                            R"((?:, Block Size \d+, Grid Size \d+)?(, (?:Green Context|Context|Device) \d.*))");
    static const RE2 capability(R"(, CC (\d+\.\d+))");
    static const RE2 invocations(R"(, (?:Invocations (\d\S*)|(\d\S*) invocations))");
    NcuLaunch entry{.process = process_, .host = host_};
    std::string rest;
    if (!RE2::FullMatch(line, launch, &entry.symbol, &entry.grid, &entry.block, &rest)) {
      return;
    }
    RE2::PartialMatch(rest, capability, &entry.capability);
    if (std::string count, old_count; RE2::PartialMatch(rest, invocations, &count, &old_count)) {
      entry.is_summary = true;
      entry.count = std::max(whole(log_.cell(count + old_count, Digits::whole)), 1U);
    }
    announced_ = std::move(entry);
  }

  /// A name, perhaps a unit, and a value, or in a summary the minimum, maximum and average.
  void read_metric(std::string_view line) {
    const auto take_last_word = [&] {
      const std::size_t start = line.find_last_of(" \t") + 1;
      const std::string_view word = line.substr(start);
      line = trimmed(line.substr(0, start));
      // ncu puts this before a value that it doubts.
      line = trimmed(line.substr(0, line.size() - (line.ends_with("(!)") ? 3 : 0)));
      return word;
    };
    std::array<std::string_view, 3> values{take_last_word()};
    if (is_summary_) {
      values[2] = take_last_word();
      values[1] = take_last_word();
    }
    const std::string_view unit = figure_named(line) ? "" : take_last_word();
    if (const auto figure = figure_named(line); figure && (number_size(values[0]) > 0 || is_unmeasured(values[0]))) {
      log_.require_line_end();
      run_->set(*figure, unit, [&](std::size_t which, Digits digits) {
        return is_unmeasured(values[which]) ? std::nullopt : std::optional(log_.cell(values[which], digits));
      });
    }
  }

  Log& log_;
  std::optional<NcuRun> run_;
  std::optional<NcuLaunch> announced_;
  std::string process_, host_;
  bool is_summary_ = false;
};

}  // namespace

std::vector<ReportedRun> read_ncu(Log& log) {
  CsvReader csv(log);
  NcuText text(log);
  std::string wanted = "the header of ncu's CSV, with a column \"Kernel Name\", or a launch's line and its tables";
  while (const auto shown = log.next_shown()) {
    const std::string line(*shown);
    if (csv.take_header(line, {"Kernel Name"})) {
      text.finish();
      NcuTable(log, csv).read();
    } else if (Scanner report(line); report.take("==PROF== Report:")) {
      wanted = fmt::format("the results, which ncu wrote to {:.200} instead", report.rest());
    } else {
      text.read(std::string(trimmed(line)));
    }
  }
  text.finish();
  return log.runs(wanted, {{{"Kernel Name"}, {"ID", "Process ID", "Host Name", "Context", "Stream"}}});
}

}  // namespace cubisect::probes
