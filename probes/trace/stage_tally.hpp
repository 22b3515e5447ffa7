#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "probes/profile.hpp"
#include "probes/trace/stage_records.hpp"

namespace cubisect::probes {

/// In the environment of a Profile whose program was compiled with stage marks.
inline constexpr const char* stage_marks = "stage_marks";

/// Makes the metrics and the picture of each kernel's stages.
class StageTally {
 public:
  /// Takes each launch that counts. The records must outlive the tally.
  void add(const StageRecords& records, std::string_view symbol, const std::string& kernel, std::uint32_t correlation);
  void write(Profile& profile) const;

 private:
  std::map<std::string, std::vector<const StageRecording*>> kernels_;
  std::set<std::string> stops_;
};

}  // namespace cubisect::probes
