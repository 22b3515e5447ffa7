// Nsight Systems: the SQLite export, and the CSV of `nsys stats` for the kernel summary or the GPU trace.

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "harness/base/error.hpp"
#include "probes/readers/csv.hpp"
#include "probes/readers/log.hpp"
#include "probes/trace/interpret.hpp"

namespace cubisect::probes {
namespace {

constexpr const char* remedy =
    "export it whole, with `nsys export --type sqlite REPORT.nsys-rep` or "
    "`nsys stats --report cuda_gpu_kern_sum --format csv REPORT.nsys-rep`";

std::uint32_t whole(double value) { return static_cast<std::uint32_t>(std::clamp(std::round(value), 0.0, 4e9)); }

/// What the GPU did in one run.
class Activity {
 public:
  explicit Activity(const KernelOptions& options) : tally_(options) {}

  /// `time` is that of all `count` launches.
  bool add(const LaunchShape& shape, double time, std::uint64_t count = 1, double process = 0) {
    const auto [known, is_new] =
        shapes_.try_emplace(std::tuple(shape.symbol, shape.grid, shape.block, shape.registers, shape.shared_bytes));
    known->second = is_new ? tally_.add_shape(shape) : known->second;
    return tally_.add({.shape = known->second,
                       .duration_ns = time / static_cast<double>(count),
                       .process = processes_.try_emplace(process, processes_.size()).first->second,
                       .count = count});
  }

  /// Kernels overlap, so their sum is not the time for which the GPU was busy.
  void cover(double start, double end) {
    is_ordered_ = is_ordered_ && start >= last_start_;
    last_start_ = start;
    first_start_ = first_start_.value_or(start);
    busy_ += std::max(end, last_end_) - std::max(start, last_end_);
    last_end_ = std::max(end, last_end_);
  }

  void add_copies(const std::string& direction, double time, double count) {
    copies_.try_emplace("copy/" + direction + "/time", time_metric(0)).first->second.value += time;
    copies_.try_emplace("copy/" + direction + "/count", Metric{0, unit::count}).first->second.value += count;
  }

  /// Has no metrics without a kernel.
  [[nodiscard]] Profile profile() const {
    Profile profile = tally_.profile();
    if (first_start_ && is_ordered_) {
      profile.metrics["gpu/busy"] = time_metric(busy_);
      profile.metrics["gpu/span"] = time_metric(last_end_ - *first_start_);
    }
    if (!profile.kernels.empty()) {
      profile.metrics.insert(copies_.begin(), copies_.end());
    }
    return profile;
  }

 private:
  KernelTally tally_;
  std::map<std::tuple<std::string, Dimensions, Dimensions, std::uint32_t, std::uint32_t>, std::size_t> shapes_;
  std::map<double, std::size_t> processes_;
  Metrics copies_;
  std::optional<double> first_start_;
  double last_start_ = 0, last_end_ = 0, busy_ = 0;
  bool is_ordered_ = true;
};

Profile read_export(const SQLite::Database& database, const Source& source) {
  // Tables are made only for what was recorded.
  if (!database.tableExists("CUPTI_ACTIVITY_KIND_KERNEL")) {
    return {};
  }
  Activity activity(source.kernels);
  SQLite::Statement row(database, R"(
    SELECT start, end, gridX, gridY, gridZ, blockX, blockY, blockZ, registersPerThread,
           staticSharedMemory + dynamicSharedMemory, localMemoryPerThread, globalPid >> 24, value
    FROM CUPTI_ACTIVITY_KIND_KERNEL LEFT JOIN StringIds ON StringIds.id = demangledName ORDER BY start)");
  const auto at = [&](int column) { return whole(row.getColumn(column).getDouble()); };
  std::optional<double> origin;  // Times may lie before the capture's zero.
  while (row.executeStep()) {
    const auto start = static_cast<double>(row.getColumn(0).getInt64());
    const auto end = static_cast<double>(row.getColumn(1).getInt64());
    if (end < start || row.isColumnNull(12)) {
      throw Error(source.name + ": expected every kernel to have a name, and to end after it starts", remedy);
    }
    origin = origin.value_or(start);
    const LaunchShape shape{
        row.getColumn(12).getString(), {at(2), at(3), at(4)}, {at(5), at(6), at(7)}, at(8), at(9), at(10)};
    if (activity.add(shape, end - start, 1, static_cast<double>(row.getColumn(11).getInt64()))) {
      activity.cover(start - *origin, end - *origin);
    }
  }
  if (database.tableExists("CUPTI_ACTIVITY_KIND_MEMCPY")) {
    SQLite::Statement copies(database,
                             "SELECT copyKind, sum(CAST(end - start AS INTEGER)), count(*) "
                             "FROM CUPTI_ACTIVITY_KIND_MEMCPY GROUP BY 1");
    while (copies.executeStep()) {
      activity.add_copies(direction_name(copies.getColumn(0).getUInt()), copies.getColumn(1).getDouble(),
                          copies.getColumn(2).getDouble());
    }
  }
  Profile profile = activity.profile();
  if (database.tableExists("TARGET_INFO_GPU")) {
    SQLite::Statement gpu(database,
                          "SELECT name FROM TARGET_INFO_GPU GROUP BY name HAVING name IS NOT NULL ORDER BY name");
    while (gpu.executeStep()) {
      std::string& models = profile.environment["gpu"];
      models += (models.empty() ? "" : " + ") + gpu.getColumn(0).getString();
    }
  }
  return profile;
}

/// SQLite reads the file by its name, not from the stream.
Profile read_sqlite(const Source& source) {
  try {
    Profile profile = read_export(SQLite::Database(source.name, SQLite::OPEN_READONLY), source);
    if (profile.kernels.empty()) {
      throw Error(source.name + ": expected kernels in the table CUPTI_ACTIVITY_KIND_KERNEL, and found none",
                  "record it with `nsys profile --trace=cuda`");
    }
    return profile;
  } catch (const SQLite::Exception& error) {
    throw Error(
        fmt::format("{}: expected a whole export of Nsight Systems, but SQLite says: {}", source.name, error.what()),
        remedy);
  }
}

/// A column whose header gives its unit, as "Duration (ns)".
struct Measure {
  std::optional<std::size_t> column;
  double scale = 1;
};

/// Reads one table, from below its header.
class NsysTable {
 public:
  NsysTable(Log& log, CsvReader& csv) : log_(log), csv_(csv) {}

  [[nodiscard]] bool is_summary() const { return total_.column && csv_.column("Instances"); }
  [[nodiscard]] bool is_trace() const { return start_.column && duration_.column && csv_.column("GrdX"); }

  Profile read(const KernelOptions& options) {
    // A summary has no order, and so no events.
    Activity activity(is_trace() ? options : KernelOptions{.groups = options.groups});
    for (bool after_blank = false; csv_.next() && csv_.row() != csv_.header(); after_blank = csv_.is_blank()) {
      if (csv_.is_blank()) {
        continue;
      }
      if (!parse_number(csv_.row().front()) && (after_blank || csv_.row().size() == 1)) {
        break;
      }
      csv_.require_fields(csv_.header().size());
      const std::string name(trimmed(csv_.field(csv_.column("Name"))));
      if (name.empty() || (log_.lacks_end() && !name.ends_with(')') && !name.ends_with(']'))) {
        log_.fail_as_cut("a kernel's whole name and a line end");
      }
      is_trace() ? read_operation(activity, name) : read_sum(activity, name);
    }
    return activity.profile();
  }

 private:
  [[nodiscard]] Measure measure(std::string_view name) const {
    static const std::map<std::string_view, double> units{{"ns", 1},
                                                          {"nsec", 1},
                                                          {"us", microseconds},
                                                          {"usec", microseconds},
                                                          {"μs", microseconds},
                                                          {"ms", milliseconds},
                                                          {"msec", milliseconds},
                                                          {"s", seconds},
                                                          {"sec", seconds},
                                                          {"B", 1},
                                                          {"byte", 1},
                                                          {"KB", 1e3},
                                                          {"KiB", 1 << 10},
                                                          {"MB", 1e6},
                                                          {"MiB", 1 << 20}};
    for (std::size_t column = 0; column < csv_.header().size(); ++column) {
      if (Scanner scanner(csv_.header()[column]); scanner.take(name) && scanner.take("(")) {
        const auto unit = units.find(scanner.until(")").value_or(""));
        if (unit == units.end()) {
          log_.fail(fmt::format("expected a unit such as ns in \"{:.40}\"", csv_.header()[column]));
        }
        return {column, unit->second};
      }
    }
    return {};
  }

  [[nodiscard]] double value(const Measure& measure) const {
    return measure.column ? csv_.amount(measure.column) * measure.scale : 0;
  }

  [[nodiscard]] std::uint32_t count(std::string_view name) const { return whole(value({csv_.column(name)})); }

  [[nodiscard]] std::array<std::uint32_t, 3> axes(std::string_view name) const {
    Scanner scanner(csv_.field(csv_.column(name)));
    const auto next = [&] { return whole(scanner.number().value_or(0)); };
    return {next(), next(), next()};
  }

  void read_sum(Activity& activity, const std::string& name) const {
    if (count("Instances") == 0) {
      log_.fail("expected 1 or more instances");
    }
    activity.add({name, axes("GridXYZ"), axes("BlockXYZ")}, value(total_), count("Instances"));
  }

  void read_operation(Activity& activity, const std::string& name) const {
    if (trimmed(csv_.field(csv_.column("GrdX"))).empty()) {
      activity.add_copies(direction_of(name), value(duration_), 1);
      return;
    }
    const LaunchShape shape{name,
                            {count("GrdX"), count("GrdY"), count("GrdZ")},
                            {count("BlkX"), count("BlkY"), count("BlkZ")},
                            count("Reg/Trd"),
                            whole(value(static_shared_) + value(dynamic_shared_))};
    if (activity.add(shape, value(duration_))) {
      activity.cover(value(start_), value(start_) + value(duration_));
    }
  }

  static std::string direction_of(std::string_view name) {
    constexpr std::array<std::array<const char*, 3>, 5> directions{{{"Host-to-Device", "HtoD", "host_to_device"},
                                                                    {"Device-to-Host", "DtoH", "device_to_host"},
                                                                    {"Device-to-Device", "DtoD", "device_to_device"},
                                                                    {"Peer-to-Peer", "PtoP", "peer_to_peer"},
                                                                    {"memset", "memset", "memset"}}};
    const auto* found = std::ranges::find_if(
        directions, [&](const auto& words) { return contains(name, words[0]) || contains(name, words[1]); });
    return found == directions.end() ? "unknown" : found->back();
  }

  Log& log_;
  CsvReader& csv_;
  Measure total_ = measure("Total Time");
  Measure start_ = measure("Start");
  Measure duration_ = measure("Duration");
  Measure static_shared_ = measure("StcSMem");
  Measure dynamic_shared_ = measure("DymSMem");
};

}  // namespace

std::vector<ReportedRun> read_nsys(const Source& source) {
  Log log(source, remedy);
  if (log.ahead().starts_with("SQLite format 3")) {
    return {{read_sqlite(source)}};
  }
  // `nsys stats` prints several reports of one run, so only tables of one kind are runs of their own.
  std::optional<bool> reads_traces;
  CsvReader csv(log);
  for (bool at_header = false; at_header || csv.find_header({"Name"});) {
    NsysTable table(log, csv);
    at_header = false;
    if ((table.is_summary() || table.is_trace()) && reads_traces.value_or(table.is_trace()) == table.is_trace()) {
      reads_traces = table.is_trace();
      ReportedRun run{table.read(source.kernels)};
      log.keep(run);
      at_header = csv.row() == csv.header();
    }
  }
  return log.runs("kernels below a header with Name, and Instances or GrdX");
}

}  // namespace cubisect::probes
