// What `nsys stats` prints, as text or CSV. Of its many reports, the kernel summary and the GPU trace are read.

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <utility>

#include "probes/readers/activity.hpp"
#include "probes/readers/csv.hpp"
#include "probes/readers/log.hpp"
#include "probes/readers/nsys_export.hpp"
#include "probes/units.hpp"

namespace cubisect::probes {
namespace {

/// A column whose header gives its unit, as "Duration (ns)".
struct Measure {
  std::optional<std::size_t> column;
  double scale = 1;
};

enum class NsysReport { other, summary, summary_by_shape, trace };

/// The text form cuts long names short. With its brackets closed, the rest still gives the kernel's short name.
std::string with_brackets_closed(std::string name) {
  constexpr std::string_view opening = "<([{";
  constexpr std::string_view closing = ">)]}";
  std::string open;
  for (const char letter : name) {
    if (const std::size_t kind = opening.find(letter); kind != std::string_view::npos) {
      open += closing[kind];
    } else if (open.ends_with(letter)) {
      open.pop_back();
    }
  }
  return name.append(open.rbegin(), open.rend());
}

/// Reads one table, from below its header.
class NsysTable {
 public:
  NsysTable(Log& log, CsvReader& csv) : log_(log), csv_(csv) {}

  /// The summaries of MPI, NVTX and others look like that of the kernels, but for one column.
  [[nodiscard]] NsysReport kind() const {
    if (start_.column && duration_.column && csv_.column("GrdX")) {
      return NsysReport::trace;
    }
    if (!total_.column || !csv_.column("Instances") || csv_.any_column({"Source", "Style", "Category", "Range"})) {
      return NsysReport::other;
    }
    return csv_.column("GridXYZ") ? NsysReport::summary_by_shape : NsysReport::summary;
  }

  Profile read() {
    const bool is_trace = kind() == NsysReport::trace;
    // A summary has no order, and so no events.
    const KernelOptions& options = log_.source().kernels;
    Activity activity(is_trace ? options : KernelOptions{.groups = options.groups});
    while (next_row(is_trace ? start_ : total_)) {
      std::string name(csv_.field(csv_.column("Name")));
      if (!name.ends_with(')') && !name.ends_with(']')) {
        log_.require_line_end();
      }
      if (csv_.is_aligned()) {
        cuts_names_ = cuts_names_ || name.ends_with("…");
        name = with_brackets_closed(name);
      }
      is_trace ? read_operation(activity, name) : read_sum(activity, name);
    }
    log_.set_origin("card", cards_);
    Profile profile = activity.profile();
    shares_.check(profile, log_);
    if (cuts_names_) {
      profile.warnings.emplace_back("nsys cut long names short, so kernels may have merged; use --format csv");
    }
    return profile;
  }

 private:
  /// Passes over messages between the rows. The table ends at another report's title or header.
  bool next_row(const Measure& key) {
    for (bool follows_row = true; csv_.next(); follows_row = false) {
      const std::vector<std::string>& row = csv_.row();
      const bool has_figure = Spelling(csv_.field(key.column)).is_number();
      const bool has_name = !csv_.field(csv_.column("Name")).empty();
      if (has_name && has_figure) {
        csv_.require_fields(1);
        return true;
      }
      const auto numbers = std::ranges::count_if(row, [](const auto& text) { return Spelling(text).is_number(); });
      const std::string_view first = row.front();
      const bool starts_like_row = number_size(first) > 0 && (row.size() > 1 ? numbers > 0 : csv_.is_aligned());
      const bool lacks_only_figure = has_name && numbers > 0 && csv_.field(key.column).empty();
      if (lacks_only_figure || (follows_row && (starts_like_row || (log_.lacks_end() && numbers > 0)))) {
        csv_.require_fields(csv_.header().size());
        csv_.require_filled(key.column);
        csv_.require_filled(csv_.column("Name"));
        log_.fail("expected a time and a name in the row");
      }
      const auto has = [&](std::string_view word) {
        return std::ranges::any_of(row, [&](const std::string& text) { return contains(text, word); });
      };
      if (has("Processing") || has(" stats report") || has("Time (") || has("Time(") || has("Name") ||
          (csv_.is_aligned() && csv_.is_blank())) {
        log_.unread();
        break;
      }
    }
    return false;
  }

  /// The oldest versions give the unit, which is ns, in the title.
  [[nodiscard]] Measure measure(std::string_view name, std::string_view base) const {
    for (std::size_t column = 0; column < csv_.header().size(); ++column) {
      Scanner scanner(csv_.header()[column]);
      if (scanner.take(name) && (scanner.rest().empty() || scanner.take("("))) {
        const auto scale = unit_ratio(scanner.until(")").value_or(base), base);
        if (!scale) {
          log_.fail(fmt::format("expected a unit such as {} in \"{:.40}\"", base, csv_.header()[column]));
        }
        return {column, *scale};
      }
    }
    return {};
  }

  [[nodiscard]] double value(const Measure& measure) {
    return measure.column
               ? csv_.amount(measure.column, measure.scale == 1 ? Digits::whole : Digits::any) * measure.scale
               : 0;
  }

  /// nsys prints four decimals in any unit.
  [[nodiscard]] double kernel_time(const Measure& measure) {
    const double time = value(measure);
    if (measure.scale > 1 && (time == 0 || (measure.scale >= seconds && time < 5 * milliseconds))) {
      log_.fail(fmt::format("expected a time with its digits, but --timeunit has rounded it to {} under \"{}\"",
                            csv_.field(measure.column), csv_.header()[*measure.column]));
    }
    return time;
  }

  [[nodiscard]] std::uint32_t count(std::string_view name) { return whole(value({csv_.column(name)})); }

  [[nodiscard]] Dimensions axes(std::string_view name) const {
    Scanner scanner(csv_.field(csv_.column(name)));
    const auto next = [&] { return whole(scanner.number().value_or(0)); };
    return {next(), next(), next()};
  }

  void read_sum(Activity& activity, const std::string& name) {
    if (count("Instances") == 0) {
      log_.fail("expected 1 or more instances");
    }
    activity.add({activity.shape({name, axes("GridXYZ"), axes("BlockXYZ")}), kernel_time(total_), count("Instances")});
    shares_.add(value(total_), csv_.percentage(csv_.any_column({"Time (%)", "Time(%)"})), total_.scale * 0.00005);
  }

  void read_operation(Activity& activity, const std::string& name) {
    LaunchShape shape{whole_graph};
    if (!csv_.field(csv_.column("GrdX")).empty() || !csv_.field(csv_.column("BlkX")).empty()) {
      shape = {name,
               {count("GrdX"), count("GrdY"), count("GrdZ")},
               {count("BlkX"), count("BlkY"), count("BlkZ")},
               count("Reg/Trd"),
               whole(value(static_shared_) + value(dynamic_shared_))};
    } else if (!contains(name, "Graph") && !contains(name, "graph")) {
      activity.add_copies(copy_direction(name), value(duration_));
      return;
    }
    // As "NVIDIA A100 (0)".
    const std::string_view device = csv_.field(csv_.column("Device"));
    add_to_list(cards_, device.substr(0, device.rfind(" (")));
    activity.add({.shape = activity.shape(shape), .time = kernel_time(duration_), .start = value(start_)});
  }

  Log& log_;
  CsvReader& csv_;
  Measure total_ = measure("Total Time", "ns");
  Measure start_ = measure("Start", "ns");
  Measure duration_ = measure("Duration", "ns");
  Measure static_shared_ = measure("StcSMem", "B");
  Measure dynamic_shared_ = measure("DymSMem", "B");
  ListedShares shares_;
  std::string cards_;
  bool cuts_names_ = false;
};

}  // namespace

std::vector<ReportedRun> read_nsys(Log& log) {
  if (log.ahead().starts_with("SQLite format 3")) {
    return read_nsys_export(log);
  }
  static const RE2 title(R"(Processing \[.* with \[(.*)\]|Executing '(.*)' stats report)");
  // `nsys stats` prints several reports of one run, so only tables of one kind are runs of their own.
  std::optional<NsysReport> wanted;
  bool is_other_report = false;
  bool launches_graphs = false;
  CsvReader csv(log);
  while (const auto line = log.next_shown()) {
    launches_graphs = launches_graphs || contains(*line, "cudaGraphLaunch") || contains(*line, "cuGraphLaunch");
    if (std::array<std::string, 2> names; RE2::PartialMatch(std::string(*line), title, names.data(), &names[1])) {
      const std::string script = names[0].substr(names[0].rfind('/') + 1) + names[1];
      is_other_report = !contains(script, "kern") && !contains(script, "gpu");
    } else if (contains(*line, "does not contain CUDA kernel data")) {
      log.report_error(*line);
    } else if (csv.take_header(*line, {"Name"}) && !std::exchange(is_other_report, false)) {
      NsysTable table(log, csv);
      if (table.kind() != NsysReport::other && wanted.value_or(table.kind()) == table.kind()) {
        wanted = table.kind();
        ReportedRun run{table.read()};
        if (launches_graphs && wanted != NsysReport::trace) {
          run.profile.warnings.emplace_back(
              "the program launches graphs, which a summary lacks without --cuda-graph-trace=node; the export has "
              "them");
        }
        log.keep(run);
      }
    }
  }
  return log.runs("kernels, in the report cuda_gpu_kern_sum or cuda_gpu_trace",
                  {{{"Total Time", "Instances", "Name"}, {"Time", "Avg", "Med", "Min", "Max"}},
                   {{"Start", "Duration", "GrdX", "Name"}, {"GrdY", "GrdZ", "BlkX", "Reg/Trd"}}});
}

}  // namespace cubisect::probes
