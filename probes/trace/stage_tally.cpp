#include "probes/trace/stage_tally.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <span>

#include "probes/metric_path.hpp"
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
  void add(const StagePicture& picture) {
    const std::uint32_t warps = picture.blocks * picture.block_warps();
    std::vector<std::uint64_t> warp_ends(warps);
    std::vector<std::uint64_t> block_ends(picture.blocks);
    std::set<std::pair<std::uint32_t, std::uint16_t>> entered;
    for (const StageSlice& slice : picture.slices) {
      const auto time = static_cast<double>(slice.end - slice.start);
      std::uint64_t& block_end = block_ends[slice.warp / picture.block_warps()];
      block_end = std::max(block_end, warp_ends[slice.warp] = slice.end);
      threads_.all += time * picture.width_of(slice.warp);
      if (slice.stage == wire::WarpMark::waiting) {
        waiting_ns_ += time;
        continue;
      }
      OneStage& stage = stages_[picture.stages[slice.stage]];
      stage.time_ns += time;
      stage.warps += entered.emplace(slice.warp, slice.stage).second ? 1 : 0;
      stage.threads.all += time * picture.width_of(slice.warp);
      stage.threads.running += time * std::popcount(slice.lanes);
      threads_.running += time * std::popcount(slice.lanes);
    }
    // A warp that is done still holds its place until its block is.
    for (std::uint32_t warp = 0; warp < warps; ++warp) {
      threads_.all +=
          static_cast<double>(block_ends[warp / picture.block_warps()] - warp_ends[warp]) * picture.width_of(warp);
    }
    warps_ += warps;
  }

  void write(const std::string& kernel, Metrics& metrics) const {
    for (const auto& [name, stage] : stages_) {
      const std::string path = stage_metric(kernel, name, "");
      metrics[path + "time"] = {stage.time_ns / stage.warps, unit::nanoseconds, Better::lower};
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
    double warps = 0;
    ThreadTime threads;
  };

  std::map<std::string, OneStage> stages_;
  ThreadTime threads_;
  double waiting_ns_ = 0;
  double warps_ = 0;
};

bool ran_out_of_room(const StageRecording* recording) {
  return std::ranges::count(recording->marks, wire::WarpMark::out_of_room, &wire::WarpMark::stage) > 0;
}

void write_stages(const std::string& kernel, std::span<const StageRecording* const> recordings, Profile& profile) {
  // The first launch fetches the kernel's code.
  recordings = recordings.subspan(recordings.size() > 1 ? 1 : 0);
  profile.stage_pictures[kernel] = stored_form(slice_recording(*recordings.front()));
  // The launches that fitted are the short ones, and would not stand for all.
  if (const auto full = std::ranges::find_if(recordings, ran_out_of_room); full != recordings.end()) {
    profile.warnings.push_back(
        fmt::format("the room for the marks of {} ran out, at {} for each thread, so its stages have no times; set "
                    "{}=1, or take marks and barriers out of its inner loops",
                    kernel, (*full)->launch.rows, wire::stage_blocks_variable));
    return;
  }
  StageSums sums;
  for (const StageRecording* recording : recordings) {
    sums.add(slice_recording(*recording));
  }
  sums.write(kernel, profile.metrics);
}

}  // namespace

void StageTally::add(const StageRecords& records, std::string_view symbol, const std::string& kernel,
                     std::uint32_t correlation) {
  if (!records.marked_symbols.contains(symbol)) {
    return;
  }
  std::vector<const StageRecording*>& recordings = kernels_[kernel];
  if (const auto recorded = records.launches.find(correlation); recorded != records.launches.end()) {
    recordings.push_back(&recorded->second);
  }
  if (!records.why_stopped.empty()) {
    stops_.insert(records.why_stopped);
  }
}

void StageTally::write(Profile& profile) const {
  for (const auto& [kernel, recordings] : kernels_) {
    profile.environment[stage_marks] = "on";
    if (!recordings.empty()) {
      write_stages(kernel, recordings, profile);
    } else if (stops_.empty()) {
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
