#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <span>
#include <string>

#include "probes/trace/trace_file.hpp"

namespace cubisect::probes {

/// Streams slices in the Trace Event format, which Perfetto and chrome://tracing open.
class TimelineWriter {
 public:
  /// A row of the picture: a stream of a device, or a thread of the host.
  struct Track {
    std::size_t process;
    std::uint32_t device;
    std::uint32_t lane;

    auto operator<=>(const Track&) const = default;
  };
  static constexpr std::uint32_t host = ~0U;

  TimelineWriter(std::ostream& out, std::span<const TraceFile> files);

  /// `shape` is that of a kernel, and null for a copy or a range.
  void add(const Track& track, const std::string& name, std::uint64_t start, std::uint64_t end,
           const wire::Shape* shape = nullptr);
  void finish();

 private:
  [[nodiscard]] std::size_t number_of(const Track& track);

  std::ostream& out_;
  std::uint64_t origin_;
  std::map<Track, std::size_t> tracks_;
  std::map<std::string, std::string> quoted_names_;
};

}  // namespace cubisect::probes
