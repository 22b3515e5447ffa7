#include "probes/trace/idle_gaps.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>

#include "probes/trace/ranges.hpp"

namespace cubisect::probes {
namespace {

struct PlacedLaunch {
  wire::Launch launch;
  std::string name;
  bool counts = false;
  std::uint32_t stretch = 0;
};

/// Says which launches count, as a timed run would.
std::vector<PlacedLaunch> place_launches(const TraceFile& file, const TraceOptions& options,
                                         const std::vector<wire::Launch>& launches) {
  KernelTally tally(options.kernels);
  for (const wire::Shape& shape : file.shapes) {
    static_cast<void>(tally.add_shape({.symbol = file.symbols[shape.symbol]}));
  }
  std::optional<Ranges> ranges;
  if (!options.nvtx_range.empty()) {
    ranges.emplace(std::span(&file, 1), options.nvtx_range, nullptr);
  }
  std::vector<PlacedLaunch> placed;
  placed.reserve(launches.size());
  for (const wire::Launch& launch : launches) {
    const std::size_t shape = file.shape_index[launch.shape];
    const bool in_range = !ranges || ranges->scope_of(0, launch.correlation).names.contains(options.nvtx_range);
    placed.push_back({launch, tally.name(shape), in_range && tally.add({.shape = shape, .duration_ns = 1}).has_value(),
                      ranges ? ranges->stretch_of(0, launch.correlation) : 0});
  }
  // At the first event, the tally has forgotten those that came before.
  const Metrics metrics = tally.profile().metrics;
  double left = metrics.contains("gpu/launches") ? metrics.at("gpu/launches").value : 0;
  std::for_each(placed.rbegin(), placed.rend(), [&](PlacedLaunch& one) { one.counts = one.counts && left-- > 0; });
  return placed;
}

void find_gaps(HostTimeline& timeline, const std::vector<PlacedLaunch>& launches, std::uint32_t main_thread,
               TimeInterval life) {
  std::unordered_map<std::uint32_t, const wire::HostSpan*> calls;
  for (const auto& [span, name] : timeline.host_spans) {
    if (span.work == wire::HostWork::call) {
      calls.try_emplace(std::uint32_t{span.correlation}, &span);
    }
  }
  const PlacedLaunch* last = nullptr;  // To end.
  for (const PlacedLaunch& next : launches) {
    const TimeInterval time{last != nullptr ? last->launch.end : life.start, next.launch.start};
    if (time.start < time.end) {
      const auto call = calls.find(std::uint32_t{next.launch.correlation});
      const bool in_span = last != nullptr && last->counts && next.counts && last->stretch == next.stretch;
      timeline.gaps.push_back({.time = time,
                               .place = last != nullptr ? last->name + " to " + next.name : "start to " + next.name,
                               .in_span = in_span,
                               .thread = call != calls.end() ? call->second->thread : main_thread,
                               .launched = call != calls.end() ? call->second->end : time.end});
      if (in_span) {
        timeline.span.add(time, true);
      }
    }
    if (next.counts) {
      timeline.span.add({next.launch.start, next.launch.end}, true);
    }
    last = last == nullptr || next.launch.end > last->launch.end ? &next : last;
  }
  if (last != nullptr && last->launch.end < life.end) {
    timeline.gaps.push_back({{last->launch.end, life.end}, last->name + " to exit", false, main_thread, life.end});
  }
}

}  // namespace

HostTimeline read_host_timeline(const TraceFile& file, const TraceOptions& options, TimeInterval life) {
  static const RE2 version(R"((_v\d+|_ptsz|_ptds)+$)");
  HostTimeline timeline;
  std::vector<wire::Launch> launches;
  std::map<const std::string*, std::string> call_names;
  walk_in_time_order({&file, 1}, [&](const TimedRecord& timed) {
    if (const auto* launch = std::get_if<wire::Launch>(&timed.record)) {
      launches.push_back(*launch);
    } else if (const auto* copy = std::get_if<wire::Copy>(&timed.record)) {
      timeline.copies.push_back(*copy);
    } else if (const auto* named = std::get_if<NamedSpan>(&timed.record); named != nullptr && timed.time != 0) {
      const auto [name, is_new] = call_names.try_emplace(named->name, *named->name);
      if (is_new) {
        RE2::Replace(&name->second, version, "");
      }
      timeline.host_spans.push_back({named->span, name->second});
      life = {life.start == 0 ? timed.time : std::min(life.start, timed.time),
              std::max(life.end, std::uint64_t{named->span.end})};
    }
  });
  std::ranges::stable_sort(timeline.host_spans, {}, [](const HostTimeline::NamedHostSpan& one) {
    return std::pair(std::uint64_t{one.span.start}, ~one.span.end);
  });
  if (life.start == 0 && !launches.empty()) {
    life.start = launches.front().start;
  }
  find_gaps(timeline, place_launches(file, options, launches), file.start.pid, life);
  return timeline;
}

}  // namespace cubisect::probes
