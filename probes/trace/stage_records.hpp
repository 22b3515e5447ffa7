#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "probes/trace/stage_format.hpp"

namespace cubisect::probes {

/// The marks of one launch.
struct StageRecording {
  wire::StageLaunch launch{};
  std::vector<std::string> names;  ///< Several marks may have one name.
  std::vector<wire::WarpMark> marks;

  [[nodiscard]] std::uint32_t block_warps() const { return (launch.threads + wire::warp_size - 1) / wire::warp_size; }
};

/// All that one process's trace says of stages.
class StageRecords {
 public:
  /// Returns false for a record that is damaged, out of its place, or of another kind.
  [[nodiscard]] bool add(wire::Kind kind, std::string_view body);
  /// Whether the last launch has all the names and marks that it announced.
  [[nodiscard]] bool is_whole() const;

  std::set<std::string, std::less<>> marked_symbols;
  std::set<std::uint32_t> probe_streams;
  std::map<std::uint32_t, StageRecording> launches;  ///< By correlation.
  std::string why_stopped;

 private:
  [[nodiscard]] bool add_launch(std::string_view body);
  [[nodiscard]] bool add_marks(std::string_view bytes);

  std::uint32_t last_ = 0;
};

}  // namespace cubisect::probes
