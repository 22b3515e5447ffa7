// AMD's rocprof: version 3's JSON, and the kernel trace or statistics of any version as CSV. Times are in nanoseconds.

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <utility>

#include "probes/readers/activity.hpp"
#include "probes/readers/csv.hpp"
#include "probes/readers/json.hpp"
#include "probes/readers/log.hpp"

namespace cubisect::probes {
namespace {

/// A kernel's symbol is that of its descriptor.
std::string without_descriptor_suffix(std::string_view name) {
  name = trimmed(name);
  for (const std::string_view suffix : {" [clone .kd]", " (.kd)", ".kd"}) {
    name.remove_suffix(name.ends_with(suffix) ? suffix.size() : 0);
  }
  return std::string(name);
}

/// AMD's grid counts threads, and ours blocks.
Dimensions blocks_of(Dimensions threads, const Dimensions& block) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    threads[axis] =
        block[axis] == 0 ? 0 : static_cast<std::uint32_t>((threads[axis] + (block[axis] - 1ULL)) / block[axis]);
  }
  return threads;
}

double time_between(const Log& log, long double start, long double end) {
  if (start <= 0 || end < start || end > 0x1p64L) {
    log.fail("expected time stamps above 0 with all their digits, and the end after the start");
  }
  return static_cast<double>(end - start);
}

/// One document. A process's dispatches may come before the symbols that they refer to.
class RocprofJson {
 public:
  explicit RocprofJson(Log& log) : log_(log) {}

  /// Returns whether the item is done with.
  bool add(std::string_view array, const JsonValue& item) {
    if (array == "kernel_dispatch") {
      add_dispatch(item);
    } else if (array == "memory_copy") {
      constexpr std::array directions{"unknown", "host_to_host", "host_to_device", "device_to_host",
                                      "device_to_device"};
      const std::uint32_t operation = id(item["operation"]);
      activity_.add_copies(directions[operation < directions.size() ? operation : 0], duration(item));
    } else if (array == "rocprofiler-sdk-tool") {
      finish_process(item);
    }
    return array != "agents" && array != "kernel_symbols";
  }

  void finish() {
    if (named_ < launches_.size()) {
      log_.fail("expected the dispatches inside a process of \"rocprofiler-sdk-tool\"");
    }
    activity_.add_in_any_order(std::move(launches_));
    ReportedRun run{activity_.profile()};
    if (!cards_.empty()) {
      run.profile.environment["gpu"] = cards_;
    }
    log_.set_origin("host", hosts_);
    log_.keep(run);
  }

 private:
  /// The kernel's id, the grid, the block, and the shared and the local bytes.
  using DispatchShape = std::tuple<std::uint32_t, Dimensions, Dimensions, std::uint32_t, std::uint32_t>;

  static std::uint32_t id(const JsonValue& value) { return whole(value.number.value_or(0)); }
  static Dimensions axes(const JsonValue& size) { return {id(size["x"]), id(size["y"]), id(size["z"])}; }

  [[nodiscard]] double duration(const JsonValue& record) const {
    return time_between(log_, record["start_timestamp"].exact, record["end_timestamp"].exact);
  }

  void add_dispatch(const JsonValue& record) {
    const JsonValue& info = record["dispatch_info"];
    const Dimensions block = axes(info["workgroup_size"]);
    const DispatchShape shape{id(info["kernel_id"]), blocks_of(axes(info["grid_size"]), block), block,
                              id(info["group_segment_size"]), id(info["private_segment_size"])};
    launches_.push_back({.shape = shapes_.try_emplace(shape, shapes_.size()).first->second,
                         .time = duration(record),
                         .start = record["start_timestamp"].exact,
                         .process = processes_});
    agents_.insert(id(info["agent_id"]["handle"]));
  }

  void finish_process(const JsonValue& process) {
    std::map<std::uint32_t, const JsonValue*> symbols;
    for (const JsonValue& symbol : process["kernel_symbols"].items) {
      symbols[id(symbol["kernel_id"])] = &symbol;
    }
    std::vector<std::size_t> tallied(shapes_.size());
    for (const auto& [shape, number] : std::exchange(shapes_, {})) {
      const auto& [kernel, grid, block, shared, local] = shape;
      if (!symbols.contains(kernel)) {
        log_.fail(fmt::format("expected the kernel_id {} among the kernel_symbols", kernel));
      }
      const JsonValue& symbol = *symbols.at(kernel);
      const std::string& readable = symbol["demangled_kernel_name"].text;
      if (readable.empty() && symbol["kernel_name"].text.empty()) {
        log_.fail(fmt::format("expected a name in the symbol of the kernel_id {}", kernel));
      }
      tallied[number] =
          activity_.shape({without_descriptor_suffix(readable.empty() ? symbol["kernel_name"].text : readable), grid,
                           block, id(symbol["arch_vgpr_count"]), shared, local});
    }
    for (; named_ < launches_.size(); ++named_) {
      launches_[named_].shape = tallied[launches_[named_].shape];
    }
    for (const JsonValue& agent : process["agents"].items) {
      if (agents_.contains(id(agent["id"]["handle"]))) {
        add_to_list(cards_, agent[agent["product_name"].text.empty() ? "name" : "product_name"].text);
      }
    }
    add_to_list(hosts_, process["metadata"]["node"]["hostname"].text);
    agents_.clear();
    ++processes_;
  }

  Log& log_;
  Activity activity_{log_.source().kernels};
  std::vector<ListedLaunch> launches_;
  std::size_t named_ = 0;  ///< The launches from here on have a shape of `shapes_`.
  std::map<DispatchShape, std::size_t> shapes_;
  std::set<std::uint32_t> agents_;
  std::uint32_t processes_ = 0;
  std::string cards_, hosts_;
};

/// Reads one table, from below its header. The versions name and order their columns differently.
class RocprofTable {
 public:
  RocprofTable(Log& log, CsvReader& csv) : log_(log), csv_(csv) {}

  Profile read() {
    if (!total_ && (!start_ || !end_)) {
      log_.fail(fmt::format("expected the column {}; this file has no times",
                            start_ ? R"("End_Timestamp" or "EndNs")" : R"("Start_Timestamp" or "BeginNs")"));
    }
    while (next_row()) {
      total_ ? read_statistics() : read_dispatch();
    }
    activity_.add_in_any_order(std::move(launches_));
    Profile profile = activity_.profile();
    if (total_ && !profile.kernels.empty()) {
      require_kernels();
    }
    shares_.check(profile, log_);
    return profile;
  }

 private:
  /// Passes over messages between the rows.
  bool next_row() {
    while (csv_.next()) {
      if (std::ranges::count(csv_.row(), csv_.header()[*name_]) > 0) {
        log_.unread();
        return false;
      }
      const auto is_number = [](const std::string& text) { return Spelling(text).is_number(); };
      if ((csv_.row().size() > 1 && std::ranges::any_of(csv_.row(), is_number)) ||
          (log_.lacks_end() && csv_.row().front().starts_with("KERNEL"))) {
        csv_.require_fields(csv_.header().size());
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] std::uint32_t size(std::initializer_list<std::string_view> names, std::uint32_t otherwise = 0) {
    const auto column = csv_.any_column(names);
    return column ? whole(csv_.amount(column, Digits::whole)) : otherwise;
  }

  /// The same number for the same text, such as a process's GUID.
  [[nodiscard]] std::uint32_t id(std::initializer_list<std::string_view> names) {
    const std::string text(csv_.field(csv_.any_column(names)));
    return ids_.try_emplace(text, static_cast<std::uint32_t>(ids_.size())).first->second;
  }

  [[nodiscard]] long double time_stamp(std::optional<std::size_t> column) const {
    csv_.require_filled(column);
    std::string digits(csv_.field(column));
    const bool is_number = Spelling(digits).is_number();
    if (!is_number || digits.find_first_of("eE") != std::string::npos) {
      log_.fail(fmt::format("expected a time stamp with all its digits, and found \"{:.40}\"{}", digits,
                            is_number ? ", as a spreadsheet rounds it" : ""));
    }
    // A time stamp has no fraction, so what is not a digit stands between thousands.
    std::erase_if(digits, [](char letter) { return letter < '0' || letter > '9'; });
    std::uint64_t stamp = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), stamp);
    if (Spelling number(csv_.field(column));
        number.with_point != static_cast<double>(stamp) && number.with_comma != static_cast<double>(stamp)) {
      log_.fail(fmt::format("expected a time stamp in whole nanoseconds, and found \"{:.40}\"", csv_.field(column)));
    }
    return static_cast<long double>(stamp);
  }

  void read_dispatch() {
    // The file of counters has a row for each dispatch and counter.
    if (csv_.column("Counter_Name") &&
        !counted_.emplace(size({"Process_Id"}), size({"Dispatch_Id", "Correlation_Id"})).second) {
      return;
    }
    if (*end_ + 1 == csv_.header().size()) {
      log_.require_line_end();
    }
    const Dimensions block{size({"Workgroup_Size_X", "Workgroup_Size", "wgr"}), size({"Workgroup_Size_Y"}, 1),
                           size({"Workgroup_Size_Z"}, 1)};
    const Dimensions threads{size({"Grid_Size_X", "Grid_Size", "grd"}), size({"Grid_Size_Y"}, 1),
                             size({"Grid_Size_Z"}, 1)};
    const LaunchShape shape{
        without_descriptor_suffix(csv_.name(name_)),
        blocks_of(threads, block),
        block,
        size({"VGPR_Count", "Vgpr_Count", "Arch_VGPR", "arch_vgpr", "vgpr"}),
        size({"LDS_Block_Size", "Lds_Block_Size", "Group_Segment_Size", "LDS_Per_Workgroup", "lds"}),
        size({"Scratch_Size", "Private_Segment_Size", "Scratch_Per_Workitem", "scr"})};
    const long double start = time_stamp(start_);
    launches_.push_back({.shape = activity_.shape(shape),
                         .time = time_between(log_, start, time_stamp(end_)),
                         .start = start,
                         .process = id({"Guid", "Process_Id", "PID", "pid"})});
  }

  /// The statistics of API calls, of copies, of markers and of whole domains have the same header.
  void require_kernels() const {
    static const RE2 of_kernels(R"(kernel_stats|\.stats\.csv)");
    static const RE2 of_others("(api|marker|roctx)_stats");
    const std::string file = log_.source().name.substr(log_.source().name.rfind('/') + 1);
    if (!may_have_kernel_ || RE2::PartialMatch(file, of_others)) {
      log_.fail(
          "expected the statistics of kernels, and found those of markers, calls or copies; give kernel_stats.csv");
    }
    if (!has_symbol_ && !RE2::PartialMatch(file, of_kernels)) {
      log_.fail(
          "expected the statistics of kernels, and found plain names, as those of markers have; if they are "
          "kernels, let the file's name end in kernel_stats.csv");
    }
  }

  void read_statistics() {
    // A marker may be called "step()" or "step(3)", so a signature must show a type.
    static const RE2 symbol(
        R"(.*(\.kd\b.?|[\w>]\(.*([*&]|::|\b(bool|char|short|int|long|float|double)\b).*\))|void .*>\(.*\))"
        R"(|(_Z|__amd_rocclr_|Cijk_|triton_)\w+)");
    static const RE2 no_kernel(
        R"((__)?(hip[A-Z]|hsa_|roctx|nccl[A-Z][a-z]+([A-Z][a-z]+)?$|Copy(Host|Device)To)\w*|[A-Z]+(_[A-Z]+)+)");
    const std::string name = without_descriptor_suffix(csv_.name(name_));
    const std::uint32_t calls = size({"Calls"});
    if (calls == 0) {
      log_.fail("expected 1 or more calls");
    }
    may_have_kernel_ = may_have_kernel_ || !RE2::FullMatch(name, no_kernel);
    has_symbol_ = has_symbol_ || RE2::FullMatch(std::string(csv_.name(name_)), symbol);
    const double time = csv_.amount(total_, Digits::whole);
    activity_.add({activity_.shape({name}), time, calls});
    shares_.add(time, csv_.percentage(csv_.column("Percentage")));
  }

  Log& log_;
  CsvReader& csv_;
  std::optional<std::size_t> name_ = csv_.any_column({"Kernel_Name", "KernelName", "Name"});
  std::optional<std::size_t> start_ = csv_.any_column({"Start_Timestamp", "BeginNs"});
  std::optional<std::size_t> end_ = csv_.any_column({"End_Timestamp", "EndNs"});
  std::optional<std::size_t> total_ = csv_.column("TotalDurationNs");
  /// Statistics have no order, and so no events.
  Activity activity_{total_ ? KernelOptions{.groups = log_.source().kernels.groups} : log_.source().kernels};
  std::vector<ListedLaunch> launches_;
  std::map<std::string, std::uint32_t> ids_;
  std::set<std::pair<std::uint32_t, std::uint32_t>> counted_;
  ListedShares shares_;
  bool may_have_kernel_ = false;
  bool has_symbol_ = false;  ///< A name that only a kernel would have.
};

void read_documents(Log& log) {
  for (JsonReader json(log);;) {
    RocprofJson document(log);
    if (!json.next([&](std::string_view array, const JsonValue& item) { return document.add(array, item); })) {
      return;
    }
    document.finish();
  }
}

}  // namespace

std::vector<ReportedRun> read_rocprof(Log& log) {
  CsvReader csv(log);
  while (const auto shown = log.next_shown()) {
    const std::string line(*shown);
    if (trimmed(line).starts_with('{')) {
      log.unread();
      read_documents(log);
    } else if (csv.take_header(line, {"Kernel_Name"}) || csv.take_header(line, {"KernelName"}) ||
               csv.take_header(line, {"Name", "Calls", "TotalDurationNs"})) {
      ReportedRun run{RocprofTable(log, csv).read()};
      log.keep(run);
    }
  }
  return log.runs(
      "kernel dispatches, as --kernel-trace records them",
      {{{"Kernel_Name"}, {"Kernel_Id", "Start_Timestamp", "End_Timestamp", "Workgroup_Size_X", "Grid_Size_X"}},
       {{"KernelName"}, {"Index", "grd", "wgr", "BeginNs", "EndNs"}},
       {{"Name", "Calls", "TotalDurationNs"}, {"AverageNs", "Percentage"}}});
}

}  // namespace cubisect::probes
