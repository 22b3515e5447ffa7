#include "probes/readers/activity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "probes/readers/log.hpp"

namespace cubisect::probes {

std::size_t Activity::shape(const LaunchShape& shape) {
  const auto [known, is_new] =
      shapes_.try_emplace(std::tuple(shape.symbol, shape.grid, shape.block, shape.registers, shape.shared_bytes));
  return known->second = is_new ? tally_.add_shape(shape) : known->second;
}

void Activity::add(const ListedLaunch& launch) {
  const auto ticks = [](long double time) {
    return static_cast<std::uint64_t>(std::clamp(time + 0.5L, 0.0L, 0x1p62L));
  };
  const long double start = launch.start ? *launch.start - first_start_.value_or(*launch.start) : 0;
  std::optional<Placement> place;
  if (launch.start && launch.stream != 0) {
    place = {ticks(start), launch.device, launch.stream};
  }
  const auto counts = tally_.add({.shape = launch.shape,
                                  .duration_ns = launch.time / static_cast<double>(launch.count),
                                  .process = processes_.try_emplace(launch.process, processes_.size()).first->second,
                                  .count = launch.count,
                                  .place = place});
  if (!counts || !launch.start) {
    return;
  }
  first_start_ = first_start_.value_or(*launch.start);
  is_ordered_ = is_ordered_ && start >= last_start_;
  last_start_ = start;
  clock_.add_kernel(ticks(start), ticks(start + launch.time), 0);
}

void Activity::add_in_any_order(std::vector<ListedLaunch> launches) {
  std::ranges::stable_sort(launches, {}, &ListedLaunch::start);
  for (const ListedLaunch& launch : launches) {
    add(launch);
  }
}

void Activity::add_copies(const std::string& direction, double time, double count) {
  copies_.try_emplace("copy/" + direction + "/time", time_metric(0)).first->second.value += time;
  copies_.try_emplace("copy/" + direction + "/count", Metric{0, unit::count}).first->second.value += count;
}

Profile Activity::profile() const {
  Profile profile = tally_.profile();
  if (is_ordered_) {
    clock_.write(profile.metrics);
  }
  if (!profile.kernels.empty()) {
    profile.metrics.insert(copies_.begin(), copies_.end());
  }
  return profile;
}

void ListedShares::add(double time, std::optional<double> percent, double rounding) {
  sum_ += time + rounding;
  rounding_ += 2 * rounding;
  if (percent) {
    largest_ = std::max(largest_, {time - rounding, *percent});
    are_whole_ = are_whole_ && *percent == std::round(*percent);
  }
}

void ListedShares::check(Profile& profile, const Log& log) const {
  // The largest row shows a loss best. Some versions of nsys round down to whole percentages.
  const auto [time, percent] = largest_;
  if (time > 0 && 100 * (time + rounding_) < (percent - 1) * (sum_ - rounding_)) {
    log.fail(
        fmt::format("expected percentages that add up to 100, but they come to {:.0f}; the table above has a row of "
                    "totals, or another table's rows without their header",
                    percent * sum_ / time));
  }
  if (time <= 0 || 100 * time / sum_ <= percent + (are_whole_ ? 1 : 0.1)) {
    return;
  }
  std::erase_if(profile.metrics, [](const auto& entry) { return entry.first.starts_with("gpu/"); });
  profile.environment["summary"] = "lacks rows";
  profile.warnings.push_back(
      fmt::format("the summary has lost rows: by its percentages, these hold {:.1f}% of the kernels' time. So it gives "
                  "no gpu/time, and is not compared with a whole summary",
                  percent * sum_ / time));
}

std::string copy_direction(std::string_view name) {
  constexpr std::array<std::array<const char*, 3>, 6> directions{{{"Host-to-Device", "HtoD", "host_to_device"},
                                                                  {"Device-to-Host", "DtoH", "device_to_host"},
                                                                  {"Device-to-Device", "DtoD", "device_to_device"},
                                                                  {"Host-to-Host", "HtoH", "host_to_host"},
                                                                  {"Peer-to-Peer", "PtoP", "peer_to_peer"},
                                                                  {"memset", "Memset", "memset"}}};
  const auto* found = std::ranges::find_if(
      directions, [&](const auto& words) { return contains(name, words[0]) || contains(name, words[1]); });
  return found == directions.end() ? "unknown" : found->back();
}

std::uint32_t whole(double value) { return static_cast<std::uint32_t>(std::clamp(std::round(value), 0.0, 4e9)); }

}  // namespace cubisect::probes
