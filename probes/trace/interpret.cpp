#include "probes/trace/interpret.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "harness/base/error.hpp"
#include "probes/trace/gpu_clock.hpp"
#include "probes/trace/kernel_name.hpp"
#include "probes/trace/launch_calls.hpp"
#include "probes/trace/occupancy.hpp"
#include "probes/trace/range_clock.hpp"
#include "probes/trace/ranges.hpp"
#include "probes/trace/shape_classes.hpp"
#include "probes/trace/stage_tally.hpp"
#include "probes/trace/timeline.hpp"

namespace cubisect::probes {
namespace {

/// From CUpti_ActivityMemcpyKind. Arrays count as device memory.
LaunchShape describe_shape(const TraceFile& file, const wire::Shape& shape) {
  LaunchShape described{.symbol = file.symbols[shape.symbol],
                        .grid = shape.grid,
                        .block = shape.block,
                        .registers = shape.registers,
                        .shared_bytes = shape.static_shared + shape.dynamic_shared,
                        .local_bytes = shape.local};
  if (const auto device = file.devices.find(shape.device); device != file.devices.end()) {
    const wire::Device& properties = device->second.properties;
    described.thread_slots = 32.0 * properties.warps_per_sm * properties.sms;
    if (const auto occupancy = theoretical_occupancy(properties, shape)) {
      described.occupancy = occupancy->percent;
      described.limiter = occupancy->limiter;
    }
  }
  if (const auto versions = file.code.find(described.symbol); versions != file.code.end()) {
    std::uint64_t sum = 0;
    for (const auto& [hash, code] : versions->second) {
      sum += hash;
      described.local_bytes = std::max(described.local_bytes, static_cast<std::uint32_t>(code.stack_bytes));
    }
    described.code_hash = fmt::format("{:016x}", sum);
    described.is_recompiled = versions->second.size() > 1;
  }
  if (const auto traits = file.traits.find(described.symbol);
      traits != file.traits.end() && traits->second.spills >= 0) {
    described.spills = traits->second.spills;
  }
  return described;
}

/// The launches of some processes: of all, or of one rank.
class Party {
 public:
  explicit Party(const KernelOptions& options) : tally_(options) {}

  void join(std::size_t process, const TraceFile& file) {
    Member& member = members_[process] = {.number = members_.size()};
    for (const wire::Shape& shape : file.shapes) {
      member.shapes.push_back(tally_.add_shape(describe_shape(file, shape)));
      // Each process numbers the cards that it sees from 0.
      const auto device = file.devices.find(shape.device);
      const auto uuid = device == file.devices.end() ? Uuid{} : device->second.properties.uuid;
      member.cards.push_back(cards_.try_emplace(uuid, cards_.size()).first->second);
    }
  }

  /// Returns the time that the launch counts for, if it counts.
  std::optional<double> add(std::size_t process, std::size_t shape, const wire::Launch& launch, std::uint32_t stretch) {
    const Member& member = members_.at(process);
    const auto time_ns = tally_.add({.shape = member.shapes[shape],
                                     .duration_ns = static_cast<double>(launch.end - launch.start),
                                     .process = member.number,
                                     .place = Placement{launch.start, member.cards[shape], launch.stream}});
    if (time_ns) {
      clock_.add_kernel(launch.start, launch.end, stretch);
    }
    return time_ns;
  }

  void add(const wire::Copy& copy) { clock_.add_copy(copy.start, copy.end); }

  [[nodiscard]] bool counts(std::size_t process) const { return tally_.counts(members_.at(process).number); }

  [[nodiscard]] const std::string& name(std::size_t process, std::size_t shape) const {
    return tally_.name(members_.at(process).shapes[shape]);
  }

  [[nodiscard]] Profile profile() const {
    Profile profile = tally_.profile();
    clock_.write(profile.metrics);
    return profile;
  }

 private:
  struct Member {
    std::size_t number;
    std::vector<std::size_t> shapes;
    std::vector<std::uint32_t> cards;  ///< Of each shape.
  };
  using Uuid = decltype(wire::Device::uuid);

  KernelTally tally_;
  std::map<std::size_t, Member> members_;
  std::map<Uuid, std::uint32_t> cards_;
  GpuClock clock_;
};

class Interpreter {
 public:
  Interpreter(std::span<const TraceFile> files, const TraceOptions& options, TimelineWriter* timeline)
      : files_(files), options_(options), timeline_(timeline), all_(options.kernels) {
    const bool has_ranks =
        std::ranges::any_of(files, [&](const TraceFile& file) { return file.start.rank != files[0].start.rank; });
    for (std::size_t process = 0; process < files.size(); ++process) {
      all_.join(process, files[process]);
      if (has_ranks && files[process].start.rank >= 0) {
        ranks_.try_emplace(files[process].start.rank, options.kernels).first->second.join(process, files[process]);
      }
    }
    if (options.nvtx) {
      ranges_.emplace(files, options.nvtx_range, timeline);
      if (!options.nvtx_range.empty()) {
        range_clock_.emplace(ranges_->stretches(), !options.kernels.event_marker.empty());
      }
    }
  }

  void add(std::size_t process, const wire::Launch& launch) {
    const TraceFile& file = files_[process];
    const std::size_t shape = file.shape_index[launch.shape];
    if (timeline_ != nullptr) {
      timeline_->add({process, file.shapes[shape].device, launch.stream}, all_.name(process, shape), launch.start,
                     launch.end, &file.shapes[shape]);
    }
    if (!is_in_range(process, launch.correlation)) {
      calls_.add(process, launch.correlation, false);
      time_range(process, launch, false);
      return;
    }
    const std::uint32_t stretch = ranges_ ? ranges_->stretch_of(process, launch.correlation) : 0;
    if (const auto rank = ranks_.find(file.start.rank); rank != ranks_.end()) {
      rank->second.add(process, shape, launch, stretch);
    }
    const auto time_ns = all_.add(process, shape, launch, stretch);
    calls_.add(process, launch.correlation, time_ns.has_value());
    time_range(process, launch, time_ns.has_value());
    if (time_ns) {
      const wire::Shape& size = file.shapes[shape];
      stages_.add(
          file.stages, file.symbols[size.symbol], all_.name(process, shape),
          {launch.correlation, *time_ns, thread_count(size.grid, {1, 1, 1}), thread_count({1, 1, 1}, size.block)});
    }
    if (time_ns && ranges_) {
      Ranges::Scope& scope = ranges_->scope_of(process, launch.correlation);
      ++scope.launches;
      scope.kernel_time_ns += static_cast<std::uint64_t>(*time_ns);
    }
  }

  void add(std::size_t process, const wire::Copy& copy) {
    if (files_[process].stages.probe_streams.contains(std::uint32_t{copy.stream})) {
      return;
    }
    if (timeline_ != nullptr) {
      timeline_->add({process, copy.device, copy.stream}, direction_name(copy.direction), copy.start, copy.end);
    }
    const bool counts = is_in_range(process, copy.correlation) && all_.counts(process);
    time_range(process, copy, counts);
    if (!counts) {
      return;
    }
    all_.add(copy);
    if (copy.direction != wire::unlisted_direction) {
      CopyTotals& totals = copies_[direction_name(copy.direction)];
      totals.time_ns += static_cast<double>(copy.end - copy.start);
      totals.bytes += static_cast<double>(copy.bytes);
      totals.count += 1;
    }
  }

  void add(std::size_t process, const wire::Memory& memory) {
    const std::pair<std::size_t, std::uint64_t> key(process, std::uint64_t{memory.address});
    if (const auto released = allocations_.extract(key)) {
      bytes_in_use_ -= released.mapped();
    }
    if (memory.bytes > 0 && memory.bytes != wire::stage_buffer_bytes) {
      allocations_[key] = memory.bytes;
      bytes_in_use_ += memory.bytes;
      peak_bytes_ = std::max(peak_bytes_, bytes_in_use_);
    }
  }

  void add(std::size_t, const NamedMarker&) {}
  void add(std::size_t, const wire::Call&) {}
  void add(std::size_t, const NamedSpan&) {}

  [[nodiscard]] Profile profile() const {
    Profile profile = all_.profile();
    calls_.write(profile.metrics);
    stages_.write(profile);
    for (const auto& [rank, party] : ranks_) {
      for (const auto& [path, metric] : party.profile().metrics) {
        profile.metrics[fmt::format("rank/{}/{}", rank, path)] = metric;
      }
    }
    for (const auto& [direction, totals] : copies_) {
      profile.metrics["copy/" + direction + "/time"] = {totals.time_ns, unit::nanoseconds, Better::lower};
      profile.metrics["copy/" + direction + "/bytes"] = {totals.bytes, unit::bytes};
      profile.metrics["copy/" + direction + "/count"] = {totals.count, unit::count};
    }
    if (peak_bytes_ > 0) {
      profile.metrics["gpu/memory_peak"] = {static_cast<double>(peak_bytes_), unit::bytes, Better::lower};
    }
    if (ranges_) {
      ranges_->write(profile.metrics);
      if (ranges_->stays_open()) {
        profile.metrics["range/" + encode_segment(options_.nvtx_range) + "/unclosed"] = {1, unit::count};
        profile.warnings.push_back(
            fmt::format("the NVTX range \"{}\" is never closed, so all that follows its opening counts; close it where "
                        "the work ends",
                        options_.nvtx_range));
      }
    }
    if (range_clock_) {
      const std::string span = "range/" + encode_segment(options_.nvtx_range) + "/span";
      profile.metrics[span] = {range_clock_->ns(), unit::nanoseconds, Better::lower};
      if (const auto openings = profile.metrics.find("gpu/stretches"); openings != profile.metrics.end()) {
        profile.metrics[span + "_per_opening"] = {range_clock_->ns() / openings->second.value, unit::nanoseconds,
                                                  Better::lower};
      }
    }
    return profile;
  }

 private:
  struct CopyTotals {
    double time_ns = 0, bytes = 0, count = 0;
  };

  [[nodiscard]] bool is_in_range(std::size_t process, std::uint32_t correlation) {
    return options_.nvtx_range.empty() ||
           (ranges_ && ranges_->scope_of(process, correlation).names.contains(options_.nvtx_range));
  }

  void time_range(std::size_t process, const auto& work, bool counts) {
    if (range_clock_ && ranges_) {
      range_clock_->add({work.start, work.end}, counts ? ranges_->stretch_of(process, work.correlation) : 0);
    }
  }

  std::span<const TraceFile> files_;
  const TraceOptions& options_;
  TimelineWriter* timeline_;
  Party all_;
  LaunchCalls calls_;
  StageTally stages_;
  std::map<std::int32_t, Party> ranks_;
  std::optional<Ranges> ranges_;
  std::optional<RangeClock> range_clock_;
  std::map<std::string, CopyTotals> copies_;
  std::map<std::pair<std::size_t, std::uint64_t>, std::uint64_t> allocations_;
  std::uint64_t bytes_in_use_ = 0;
  std::uint64_t peak_bytes_ = 0;
};

[[noreturn]] void throw_no_launches(std::span<const TraceFile> files, const TraceOptions& options) {
  if (std::ranges::all_of(files, [](const TraceFile& file) { return file.shapes.empty(); })) {
    throw Error("started CUDA but launched no kernel",
                "check that it was built for this GPU and checks its CUDA errors; or use the profiler \"none\"");
  }
  std::string where =
      options.nvtx_range.empty() ? "" : fmt::format(" inside the NVTX range \"{}\"", options.nvtx_range);
  if (options.kernels.skip_events > 0) {
    where += fmt::format(" after its first {} events, which start at {}", options.kernels.skip_events,
                         options.kernels.event_marker);
  }
  throw Error("launched no kernel" + where, "profile it without that limit to see its kernels and ranges");
}

void warn_of_unseen_launches(std::span<const TraceFile> files, Profile& profile) {
  std::set<std::string> launchers;
  for (const TraceFile& file : files) {
    for (const std::string& symbol : file.symbols) {
      if (const auto traits = file.traits.find(symbol);
          traits != file.traits.end() && traits->second.launches_unseen != 0) {
        launchers.insert(name_kernel(symbol).name);
      }
    }
  }
  for (const std::string& name : launchers) {
    profile.warnings.push_back(fmt::format(
        "{} launches graphs or kernels from the device, which cannot be seen; only elapsed time covers them", name));
  }
}

void add_surroundings(std::span<const TraceFile> files, Profile& profile) {
  const TraceFile& first = *std::ranges::find_if(files, [](const TraceFile& file) { return !file.shapes.empty(); });
  profile.environment["cupti_loaded"] = std::to_string(first.start.cupti_version);
  if (const auto device = first.devices.find(first.shapes[0].device); device != first.devices.end()) {
    profile.environment["gpu"] = device->second.model;
  }
  std::set<std::int32_t> ranks;
  for (const TraceFile& file : files) {
    ranks.insert(file.start.rank);
  }
  if (std::ssize(ranks) < first.start.ranks) {
    profile.environment[untraced_ranks] = std::to_string(first.start.ranks - std::ssize(ranks));
    profile.warnings.push_back(fmt::format(
        "only {} of {} ranks were traced; if the others use a GPU, pass them CUDA_INJECTION64_PATH and {}, and put "
        "--work-dir where every node sees it",
        ranks.size(), first.start.ranks, wire::folder_variable));
  }
  if (!std::ranges::all_of(profile.kernels,
                           [](const KernelInstance& kernel) { return kernel.occupancy.has_value(); })) {
    profile.warnings.emplace_back(
        "some occupancies are missing: this cubisect was built without a CUDA that knows the GPU");
  }
}

}  // namespace

std::string direction_name(std::uint32_t direction) {
  constexpr std::array names{"unknown",          "host_to_device",   "device_to_host",   "host_to_device",
                             "device_to_host",   "device_to_device", "device_to_device", "device_to_device",
                             "device_to_device", "host_to_host",     "peer_to_peer"};
  if (direction == wire::unlisted_direction) {
    return "copy";
  }
  return direction == wire::memset_direction ? "memset" : names[direction < names.size() ? direction : 0];
}

Profile interpret_traces(std::span<const TraceFile> files, const TraceOptions& options) {
  std::optional<TimelineWriter> timeline;
  if (options.timeline != nullptr) {
    timeline.emplace(*options.timeline, files);
  }
  Interpreter interpreter(files, options, timeline ? &*timeline : nullptr);
  walk_in_time_order(files, [&](const TimedRecord& timed) {
    std::visit([&](const auto& record) { interpreter.add(timed.process, record); }, timed.record);
  });
  if (timeline) {
    timeline->finish();
  }
  Profile profile = interpreter.profile();
  if (profile.kernels.empty()) {
    throw_no_launches(files, options);
  }
  add_surroundings(files, profile);
  warn_of_unseen_launches(files, profile);
  return profile;
}

Metrics interpret_counters(std::span<const TraceFile> files, const std::vector<KernelGroup>& groups) {
  KernelTally tally({.groups = groups});
  for (const TraceFile& file : files) {
    for (const auto& [symbol, sample] : file.samples) {
      if (std::isfinite(sample.achieved_occupancy) && sample.duration > 0) {
        tally.add({.shape = tally.add_shape({.symbol = symbol}),
                   .duration_ns = sample.duration,
                   .achieved_occupancy = sample.achieved_occupancy});
      }
    }
  }
  Metrics metrics = tally.profile().metrics;
  std::erase_if(metrics, [](const auto& metric) { return !metric.first.ends_with("/achieved_occupancy"); });
  return metrics;
}

std::set<std::string> cards_used(std::span<const TraceFile> files) {
  std::set<std::string> uuids;
  for (const TraceFile& file : files) {
    for (const auto& [id, device] : file.devices) {
      if (std::ranges::find(file.shapes, id, &wire::Shape::device) == file.shapes.end()) {
        continue;
      }
      std::string uuid = "GPU";
      for (std::size_t n = 0; n < device.properties.uuid.size(); ++n) {
        uuid += fmt::format("{}{:02x}", n % 2 == 0 && n != 2 && n <= 10 ? "-" : "", device.properties.uuid[n]);
      }
      uuids.insert(uuid);
    }
  }
  return uuids;
}

}  // namespace cubisect::probes
