// Nsight Compute's CSV. The details page has a row for each launch and metric; a summary has one for each kernel and
// metric; the raw page has one for each launch, below a row of units.

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "probes/metric_path.hpp"
#include "probes/readers/csv.hpp"
#include "probes/readers/readers.hpp"
#include "probes/trace/occupancy.hpp"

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

const std::map<std::string_view, double> time_units{{"ns", 1},   {"nsecond", 1},   {"us", 1e3}, {"usecond", 1e3},
                                                    {"ms", 1e6}, {"msecond", 1e6}, {"s", 1e9},  {"second", 1e9}};

/// One launch; in a summary, all the launches of one kernel and shape.
struct NcuLaunch {
  std::string key;
  std::string process, symbol, grid, block;
  std::uint64_t count = 1;
  std::array<std::optional<double>, figure_count> figures{};
  std::optional<double> shortest, longest;

  [[nodiscard]] std::uint32_t whole(NcuFigure figure) const {
    return static_cast<std::uint32_t>(std::min(std::round(figures[figure].value_or(0)), 4e9));
  }

  /// From "(256, 1, 1)". Older files have only the product, as a metric.
  [[nodiscard]] std::array<std::uint32_t, 3> dimensions(const std::string& text, NcuFigure product) const {
    std::array<std::uint32_t, 3> axes{whole(product), 1, 1};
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
                    .registers = entry.whole(registers),
                    .shared_bytes = entry.whole(static_shared) + entry.whole(dynamic_shared),
                    .occupancy = figures[occupancy]};
  if (figures[warp_limit] && figures[register_limit] && figures[shared_limit] && figures[block_limit]) {
    shape.limiter =
        limiter_of({*figures[warp_limit], *figures[register_limit], *figures[shared_limit], *figures[block_limit]});
  }
  // The details page does not say how many warps an SM holds, but it follows from these two.
  if (figures[occupancy] > 0) {
    const double warps_per_sm = std::round(100 * figures[resident_warps].value_or(0) / *figures[occupancy]);
    shape.thread_slots = 32 * warps_per_sm * entry.whole(sms);
  }
  return shape;
}

/// Reads one table, from below its header.
class NcuTable {
 public:
  NcuTable(LineReader& lines, CsvReader& csv, const KernelOptions& options)
      : lines_(lines), csv_(csv), tally_(options) {}

  Profile read() {
    const bool is_raw = !csv_.column("Metric Name");
    const std::vector<std::string> units = is_raw && csv_.next() ? csv_.row() : std::vector<std::string>();
    if (is_raw && (units.size() < csv_.header().size() || !csv_.field(csv_.column("Kernel Name")).empty())) {
      lines_.fail("expected the raw page's row of units");
    }
    while (csv_.next() && csv_.row() != csv_.header()) {
      // Lines such as ==PROF== are ncu's messages.
      if (!csv_.is_blank() && !csv_.row().front().starts_with("==")) {
        is_raw ? read_raw_row(units) : read_details_row();
      }
    }
    finish_entry();
    Profile profile = tally_.profile();
    if (profile.kernels.empty()) {
      lines_.fail(shapes_.empty() ? "expected a launch below the header" : "expected more events than are left out");
    }
    profile.metrics.merge(extremes_);
    profile.environment = environment_;
    if (!profile.metrics.contains("gpu/time")) {
      profile.warnings.emplace_back("ncu recorded no durations; give it --metrics gpu__time_duration.sum");
    }
    return profile;
  }

 private:
  [[nodiscard]] std::string_view field(std::string_view name) const { return csv_.field(csv_.column(name)); }

  void read_raw_row(const std::vector<std::string>& units) {
    csv_.require_fields(csv_.header().size());
    begin_entry();
    for (std::size_t column = 0; column < csv_.header().size(); ++column) {
      // The columns with spaces in their names describe the launch, and are no metrics.
      if (const std::string& name = csv_.header()[column]; name.find(' ') == std::string::npos) {
        set_figure(name, units[column], csv_.row()[column]);
      }
    }
    if (const std::string_view model = field("device__attribute_display_name"); !model.empty()) {
      environment_["gpu"] = model;
    }
  }

  void read_details_row() {
    const auto value = csv_.column(csv_.column("Average") ? "Average" : "Metric Value");
    if (!value) {
      lines_.fail("expected a column \"Metric Value\" or \"Average\" in the header");
    }
    csv_.require_fields(*value + 1);
    begin_entry();
    if (set_figure(field("Metric Name"), field("Metric Unit"), csv_.field(value)) == duration) {
      entry_->shortest = amount(duration, field("Metric Unit"), field("Minimum"));
      entry_->longest = amount(duration, field("Metric Unit"), field("Maximum"));
    }
  }

  void begin_entry() {
    NcuLaunch entry{.process = std::string(field("Process ID")),
                    .symbol = std::string(field("Kernel Name")),
                    .grid = std::string(field("Grid Size")),
                    .block = std::string(field("Block Size"))};
    entry.key = fmt::format("{} {} {} {} {}", field("ID"), entry.process, entry.symbol, entry.grid, entry.block);
    if (entry_ && entry_->key == entry.key) {
      return;
    }
    finish_entry();
    entry.count = static_cast<std::uint64_t>(amount(grid_size, "", field("Invocations")).value_or(1));
    entry_ = std::move(entry);
  }

  /// Returns the figure that it set, if any. Of two names for one figure, the first counts.
  std::optional<NcuFigure> set_figure(std::string_view name, std::string_view unit, std::string_view text) {
    const auto known = figures_by_name.find(name);
    if (known == figures_by_name.end() || entry_->figures[known->second]) {
      return std::nullopt;
    }
    entry_->figures[known->second] = amount(known->second, unit, text);
    seen_ |= 1U << known->second;
    return known->second;
  }

  /// In nanoseconds or bytes.
  [[nodiscard]] std::optional<double> amount(NcuFigure figure, std::string_view unit, std::string_view text) const {
    if (text.empty() || text == "n/a" || text == "nan") {
      return std::nullopt;
    }
    const auto number = parse_number(text);
    if (!number || *number < 0 || *number > 1e15) {
      lines_.fail(fmt::format("expected an amount such as 1,234.5 and found \"{:.40}\"", text));
    }
    if (figure != duration) {
      return *number * (unit.starts_with("Kbyte") ? 1e3 : unit.starts_with("Mbyte") ? 1e6 : 1);
    }
    if (!time_units.contains(unit)) {
      lines_.fail(fmt::format("expected a unit of time and found \"{:.40}\"", unit));
    }
    return *number * time_units.at(unit);
  }

  void finish_entry() {
    if (!entry_) {
      return;
    }
    // A launch without its time would make its kernel look fast.
    const bool is_timed = entry_->figures[duration].has_value();
    if (seen_ != first_seen_.value_or(seen_) || is_timed != ((seen_ & 1U << duration) != 0)) {
      lines_.fail(
          fmt::format("expected a time and the same metrics for every launch, but {:.60} differs; the file "
                      "seems cut off, or ncu failed on that launch",
                      entry_->symbol));
    }
    if (seen_ == 0) {
      lines_.fail("expected a duration, launch statistics or occupancy among the metrics");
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

  LineReader& lines_;
  CsvReader& csv_;
  KernelTally tally_;
  std::optional<NcuLaunch> entry_;
  unsigned seen_ = 0;  ///< A bit for each figure that the entry has a row or column for.
  std::optional<unsigned> first_seen_;
  std::map<ShapeKey, std::size_t> shapes_;
  std::map<std::string, std::size_t> processes_;
  std::map<std::string, std::string> environment_;
  Metrics extremes_;
};

}  // namespace

std::vector<ReportedRun> read_ncu(const Source& source) {
  LineReader lines(source.stream, source.name,
                   "export it whole, with `LC_ALL=C ncu --import REPORT.ncu-rep --csv --print-units base`");
  CsvReader csv(lines);
  if (!csv.find_header({"Kernel Name"})) {
    lines.fail("expected the header of ncu's CSV, with a column \"Kernel Name\"");
  }
  std::vector<ReportedRun> runs;
  do {
    runs.push_back({NcuTable(lines, csv, source.kernels).read()});
  } while (csv.row() == csv.header());
  return runs;
}

}  // namespace cubisect::probes
