#include "probes/trace/timeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <ostream>

namespace cubisect::probes {
namespace {

std::string microseconds(std::uint64_t nanoseconds) {
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

}  // namespace

TimelineWriter::TimelineWriter(std::ostream& out, std::span<const TraceFile> files)
    : out_(out), origin_(std::numeric_limits<std::uint64_t>::max()) {
  out_ << R"({"displayTimeUnit":"ns","traceEvents":[)";
  for (std::size_t process = 0; process < files.size(); ++process) {
    const wire::Start& start = files[process].start;
    out_ << fmt::format(R"({}{{"ph":"M","name":"process_name","pid":{},"args":{{"name":"{} {}"}}}})",
                        process == 0 ? "\n" : ",\n", process + 1, start.rank < 0 ? "process" : "rank",
                        start.rank < 0 ? std::int64_t{start.pid} : start.rank);
    for (const TraceFile::Block& block : files[process].blocks) {
      origin_ = std::min(origin_, block.earliest);
    }
  }
}

void TimelineWriter::add(const Track& track, const std::string& name, std::uint64_t start, std::uint64_t end,
                         const wire::Shape* shape) {
  std::string& quoted = quoted_names_[name];
  if (quoted.empty()) {
    quoted = nlohmann::json(name).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
  const std::size_t number = number_of(track);
  out_ << ",\n"
       << fmt::format(R"({{"ph":"X","name":{},"pid":{},"tid":{},"ts":{},"dur":{})", quoted, track.process + 1, number,
                      microseconds(start - origin_), microseconds(end - start));
  if (shape != nullptr) {
    out_ << fmt::format(R"(,"args":{{"grid":"{}x{}x{}","block":"{}x{}x{}","registers":{}}})", shape->grid[0],
                        shape->grid[1], shape->grid[2], shape->block[0], shape->block[1], shape->block[2],
                        shape->registers);
  }
  out_ << '}';
}

void TimelineWriter::finish() { out_ << "\n]}\n"; }

std::size_t TimelineWriter::number_of(const Track& track) {
  // Viewers take a track whose number is a process's for that process's main thread.
  constexpr std::size_t first_number = 1'000'000;
  const auto [known, is_new] = tracks_.try_emplace(track, first_number + tracks_.size());
  if (is_new) {
    const std::string name = track.device == host ? fmt::format("thread {}", track.lane)
                                                  : fmt::format("GPU {} stream {}", track.device, track.lane);
    out_ << ",\n"
         << fmt::format(R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":"{}"}}}})",
                        track.process + 1, known->second, name);
  }
  return known->second;
}

}  // namespace cubisect::probes
