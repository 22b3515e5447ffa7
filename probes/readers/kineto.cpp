// Kineto, which is behind torch.profiler: a Chrome trace with times in microseconds. A trace is one run.

#include <fmt/format.h>

#include <cmath>
#include <set>
#include <utility>

#include "probes/readers/activity.hpp"
#include "probes/readers/json.hpp"
#include "probes/readers/log.hpp"

namespace cubisect::probes {
namespace {

std::uint32_t size_in(const JsonValue& value) { return whole(value.number.value_or(0)); }

Dimensions axes_in(const JsonValue& list) {
  const std::vector<JsonValue>& axes = list.items;
  return axes.size() == 3 ? Dimensions{size_in(axes[0]), size_in(axes[1]), size_in(axes[2])} : Dimensions{};
}

class KinetoTrace {
 public:
  explicit KinetoTrace(Log& log) : log_(log) {}

  /// Up to PyTorch 1.12 the categories had capitals.
  void add(const JsonValue& event) {
    const std::string category = in_lower_case(trimmed(event["cat"].text));
    const bool is_kernel = category == "kernel";
    const bool is_memset = category == "gpu_memset" || category == "memset";
    const bool is_known = is_kernel || is_memset || category == "gpu_memcpy" || category == "memcpy";
    const std::string name(trimmed(event["name"].text));
    // An event of the GPU that was passed over would make the run look faster. A launch call may repeat the shape.
    const bool has_shape = event["args"]["registers per thread"].number && !category.starts_with("cuda_") &&
                           !category.ends_with("_annotation");
    if (!is_known && !has_shape) {
      return;
    }
    if (!is_known || in_lower_case(trimmed(event["ph"].text)) != "x") {
      log_.fail(fmt::format(R"(expected "cat": "kernel" or that of a copy, and "ph": "X", in the GPU's event "{:.60}")"
                            R"(, and found "{:.20}" and "{:.20}")",
                            name, event["cat"].text, event["ph"].text));
    }
    const double duration = event["dur"].number.value_or(-1);
    if (name.empty() || duration < 0 || duration > largest_amount / microseconds ||
        std::abs(event["ts"].number.value_or(2 * largest_amount)) > largest_amount) {
      log_.fail(fmt::format("expected a name, a ts and a dur of 0 or more in the event \"{:.60}\"", name));
    }
    const double time = std::round(duration * microseconds);
    if (!is_kernel) {
      activity_.add_copies(is_memset ? "memset" : copy_direction(name), time);
      return;
    }
    const JsonValue& details = event["args"];
    launches_.push_back(
        {.shape = activity_.shape({name, axes_in(details["grid"]), axes_in(details["block"]),
                                   size_in(details["registers per thread"]), size_in(details["shared memory"])}),
         .time = time,
         .start = std::round(event["ts"].exact * microseconds),
         .device = size_in(details["device"]),
         .stream = size_in(details["stream"])});
    devices_.insert(launches_.back().device);
    has_fractions_ = has_fractions_ || duration != std::round(duration);
  }

  void finish(const JsonValue& document) {
    activity_.add_in_any_order(std::move(launches_));
    ReportedRun run{activity_.profile()};
    if (!run.profile.kernels.empty() && !has_fractions_) {
      set_resolution(run.profile.metrics, "kernel", microseconds);
    }
    for (const JsonValue& device : document["deviceProperties"].items) {
      if (devices_.contains(size_in(device["id"])) && !device["name"].text.empty()) {
        add_to_list(run.profile.environment["gpu"], device["name"].text);
      }
    }
    // Each rank writes a file, and those are no repetitions of each other.
    if (const std::uint32_t rank = size_in(document["distributedInfo"]["rank"]); rank > 0) {
      run.variant = fmt::format("rank={}", rank);
    }
    log_.set_origin("host", document["host_name"].text);
    log_.keep(run);
  }

 private:
  Log& log_;
  Activity activity_{log_.source().kernels};
  std::vector<ListedLaunch> launches_;
  std::set<std::uint32_t> devices_;
  bool has_fractions_ = false;
};

}  // namespace

std::vector<ReportedRun> read_kineto(Log& log) {
  for (JsonReader json(log);;) {
    KinetoTrace trace(log);
    const auto document = json.next([&](std::string_view array, const JsonValue& event) {
      if (array == "traceEvents") {
        trace.add(event);
      }
      return array == "traceEvents";
    });
    if (!document) {
      return log.runs("the GPU's events, of the category \"kernel\", under \"traceEvents\"");
    }
    trace.finish(*document);
  }
}

}  // namespace cubisect::probes
