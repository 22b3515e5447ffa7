#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "probes/profile.hpp"
#include "probes/trace/stage_records.hpp"

namespace cubisect::probes {

/// In the environment of a Profile whose program was compiled with stage marks.
inline constexpr const char* stage_marks = "stage_marks";

struct MarkedLaunch {
  std::uint32_t correlation = 0;
  double time_ns = 0;
  double blocks = 1;
  double threads = 1;  ///< Of a block.
};

/// Makes the metrics and the picture of each kernel's stages. A recorded launch stands for all its blocks, and for the
/// launches of its size that follow it.
class StageTally {
 public:
  /// Takes each launch that counts. The records must outlive the tally.
  void add(const StageRecords& records, std::string_view symbol, const std::string& kernel, const MarkedLaunch& launch);
  void write(Profile& profile) const;

 private:
  struct Recorded {
    const StageRecording* recording;
    double time_ns;
    double blocks;  ///< That it stands for.
  };
  struct OneSize {
    std::vector<Recorded> recorded;
    double time_ns = 0;
    double blocks_waiting = 0;  ///< For a first recording.

    [[nodiscard]] std::vector<Recorded> counted() const;
  };
  /// By the power of two of their blocks, and the threads of one.
  using LaunchSizes = std::map<std::pair<int, double>, OneSize>;

  static void write_stages(const std::string& kernel, const LaunchSizes& sizes, Profile& profile);

  std::map<std::string, LaunchSizes> kernels_;
  std::set<std::string> stops_;
};

}  // namespace cubisect::probes
