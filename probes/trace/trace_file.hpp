#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "probes/trace/format.hpp"
#include "probes/trace/pc_records.hpp"
#include "probes/trace/stage_records.hpp"

namespace cubisect::probes {

/// All that one process's trace says but its timed records, which stay on disk.
struct TraceFile {
  struct TracedDevice {
    wire::Device properties;
    std::string model;
  };
  /// A stretch of the file, small enough to sort in memory.
  struct Block {
    std::uint64_t offset, size, earliest;
  };

  std::filesystem::path path;
  wire::Start start{};
  std::map<std::uint32_t, TracedDevice> devices;
  std::vector<std::string> symbols;
  std::vector<wire::Shape> shapes;         ///< Each once, though the file may repeat them.
  std::vector<std::uint32_t> shape_index;  ///< Into `shapes`, by a launch's `shape`.
  /// By symbol and hash: several modules may each hold a kernel of one name.
  std::map<std::string, std::map<std::uint64_t, wire::Code>> code;
  std::map<std::string, wire::Traits> traits;  ///< By symbol.
  std::vector<std::pair<std::string, wire::Sample>> samples;
  StageRecords stages;
  PcRecords pc;
  std::vector<Block> blocks;
};

/// Reads the traces in a folder. Throws Error unless each is whole and has lost nothing, and a site error where the
/// fault is the machine's. The text follows a program's name: "was cut short".
[[nodiscard]] std::vector<TraceFile> scan_traces(const std::filesystem::path& folder);

struct NamedMarker {
  wire::Marker marker;
  const std::string* name;  ///< One address for each name, until the walk ends.
};

struct NamedSpan {
  wire::HostSpan span;
  const std::string* name;  ///< As a marker's.
};

struct TimedRecord {
  std::uint64_t time;
  std::size_t process;  ///< Its file's index.
  std::variant<wire::Launch, wire::Copy, wire::Memory, NamedMarker, wire::Call, NamedSpan> record;
};

/// CUPTI delivers records in no order. This sorts them, holding only the blocks that overlap in time.
void walk_in_time_order(std::span<const TraceFile> files, const std::function<void(const TimedRecord&)>& visit);

}  // namespace cubisect::probes
