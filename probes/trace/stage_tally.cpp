#include "probes/trace/stage_tally.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "probes/metric_path.hpp"
#include "probes/trace/critical_path.hpp"
#include "probes/trace/stage_picture.hpp"

namespace cubisect::probes {
namespace {

/// Time, summed over threads.
struct ThreadTime {
  double all = 0;
  double running = 0;

  [[nodiscard]] Metric idle() const { return {all > 0 ? 100 * (1 - running / all) : 0, unit::percent}; }
};

/// Over the recorded launches of one kernel.
class StageSums {
 public:
  void add(const StagePicture& picture, double blocks) {
    const double weight = blocks / picture.blocks;
    const std::uint32_t warps = picture.blocks * picture.block_warps();
    std::vector<std::uint64_t> warp_ends(warps);
    std::vector<std::uint64_t> block_ends(picture.blocks);
    std::set<std::pair<std::uint32_t, std::uint16_t>> entered;
    for (const StageSlice& slice : picture.slices) {
      const double time = weight * static_cast<double>(slice.end - slice.start);
      std::uint64_t& block_end = block_ends[slice.warp / picture.block_warps()];
      block_end = std::max(block_end, warp_ends[slice.warp] = slice.end);
      threads_.all += time * picture.width_of(slice.warp);
      if (slice.stage == wire::WarpMark::waiting) {
        waiting_ns_ += time;
        continue;
      }
      OneStage& stage = stages_[picture.stages[slice.stage]];
      stage.time_ns += time;
      stage.warps += entered.emplace(slice.warp, slice.stage).second ? weight : 0;
      stage.threads.all += time * picture.width_of(slice.warp);
      stage.threads.running += time * std::popcount(slice.lanes);
      threads_.running += time * std::popcount(slice.lanes);
    }
    // A warp that is done still holds its place until its block is.
    for (std::uint32_t warp = 0; warp < warps; ++warp) {
      threads_.all += weight * static_cast<double>(block_ends[warp / picture.block_warps()] - warp_ends[warp]) *
                      picture.width_of(warp);
    }
    const std::vector<std::uint64_t> critical = critical_times(picture);
    for (std::size_t stage = 0; stage < critical.size(); ++stage) {
      if (critical[stage] > 0) {
        stages_[picture.stages[stage]].critical_ns += weight * static_cast<double>(critical[stage]);
      }
    }
    warps_ += weight * warps;
    blocks_ += blocks;
  }

  void write(const std::string& kernel, Metrics& metrics) const {
    for (const auto& [name, stage] : stages_) {
      const std::string path = stage_metric(kernel, name, "");
      metrics[path + "time"] = {stage.time_ns / stage.warps, unit::nanoseconds, Better::lower};
      metrics[path + "critical_time"] = {stage.critical_ns / blocks_, unit::nanoseconds, Better::lower};
      metrics[path + "warps"] = {100 * stage.warps / warps_, unit::percent};
      metrics[path + "idle_threads"] = stage.threads.idle();
    }
    if (!stages_.empty()) {
      metrics[kernel_metric(kernel, "barrier_wait")] = {waiting_ns_ / warps_, unit::nanoseconds};
      metrics[kernel_metric(kernel, "idle_threads")] = threads_.idle();
    }
  }

 private:
  struct OneStage {
    double time_ns = 0;
    double critical_ns = 0;
    double warps = 0;
    ThreadTime threads;
  };

  std::map<std::string, OneStage> stages_;
  ThreadTime threads_;
  double waiting_ns_ = 0;
  double warps_ = 0;
  double blocks_ = 0;
};

}  // namespace

/// A first launch fetches the kernel's code, so the next stands for it, unless it had far more to do.
std::vector<StageTally::Recorded> StageTally::OneSize::counted() const {
  std::vector<Recorded> kept = recorded;
  if (kept.size() > 1 && kept[0].time_ns < 2 * kept[1].time_ns) {
    kept[1].blocks += kept[0].blocks;
    kept.erase(kept.begin());
  }
  return kept;
}

void StageTally::write_stages(const std::string& kernel, const LaunchSizes& sizes, Profile& profile) {
  std::vector<Recorded> all;
  double recorded_ns = 0;
  double unrecorded_ns = 0;
  double longest_ns = -1;
  const StageRecording* drawn = nullptr;
  for (const auto& [key, size] : sizes) {
    const std::vector<Recorded> counted = size.counted();
    (counted.empty() ? unrecorded_ns : recorded_ns) += size.time_ns;
    all.insert(all.end(), counted.begin(), counted.end());
    if (!counted.empty() && size.time_ns > longest_ns) {
      longest_ns = size.time_ns;
      drawn = counted.front().recording;
    }
  }
  if (drawn == nullptr) {
    return;
  }
  profile.stage_pictures[kernel] = stored_form(slice_recording(*drawn));
  if (unrecorded_ns > recorded_ns) {
    profile.warnings.push_back(
        fmt::format("most of the time of {} is in launches of a size that was not recorded, so its stages have no "
                    "times; launch that size among its first 8, and outside CUDA graphs",
                    kernel));
    return;
  }
  StageSums sums;
  for (const auto& [recording, time_ns, blocks] : all) {
    // The launches that fitted are the short ones, and would not stand for all.
    if (std::ranges::count(recording->marks, wire::WarpMark::out_of_room, &wire::WarpMark::stage) > 0) {
      profile.warnings.push_back(
          fmt::format("the room for the marks of {} ran out, at {} for each thread, so its stages have no times; set "
                      "{}=1, or take marks and barriers out of its inner loops",
                      kernel, recording->launch.rows, wire::stage_blocks_variable));
      return;
    }
    sums.add(slice_recording(*recording), blocks);
  }
  sums.write(kernel, profile.metrics);
}

void StageTally::add(const StageRecords& records, std::string_view symbol, const std::string& kernel,
                     const MarkedLaunch& launch) {
  if (!records.marked_symbols.contains(symbol)) {
    return;
  }
  const double blocks = std::max(launch.blocks, 1.0);
  OneSize& size = kernels_[kernel][{std::ilogb(blocks), launch.threads}];
  if (const auto recorded = records.launches.find(launch.correlation); recorded != records.launches.end()) {
    size.recorded.push_back({&recorded->second, launch.time_ns, std::exchange(size.blocks_waiting, 0)});
  }
  (size.recorded.empty() ? size.blocks_waiting : size.recorded.back().blocks) += blocks;
  size.time_ns += launch.time_ns;
  if (!records.why_stopped.empty()) {
    stops_.insert(records.why_stopped);
  }
}

void StageTally::write(Profile& profile) const {
  for (const auto& [kernel, sizes] : kernels_) {
    profile.environment[stage_marks] = "on";
    write_stages(kernel, sizes, profile);
    if (!profile.stage_pictures.contains(kernel) && stops_.empty()) {
      profile.warnings.push_back(
          fmt::format("{} has stage marks, but no launch of it was recorded; launch it outside CUDA graphs, and more "
                      "often if events or a range leave some out",
                      kernel));
    }
  }
  for (const std::string& why : stops_) {
    profile.warnings.push_back(fmt::format("the stages of later launches were not recorded: {:.200}", why));
  }
}

}  // namespace cubisect::probes
