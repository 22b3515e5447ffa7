#include "probes/trace/stage_records.hpp"

#include <algorithm>

#include "probes/trace/cubin_file.hpp"

namespace cubisect::probes {
namespace {

bool is_sound(const wire::WarpMark& mark, const StageRecording& recording) {
  const std::uint32_t first_thread = mark.warp % recording.block_warps() * wire::warp_size;
  const std::uint32_t width = std::min(wire::warp_size, recording.launch.threads - first_thread);
  const bool leaves_in_time = mark.leave % 2 == 1 && static_cast<std::int32_t>(mark.leave - mark.enter) >= 0;
  return mark.warp < recording.launch.blocks * recording.block_warps() &&
         (recording.marks.empty() || mark.warp >= recording.marks.back().warp) && mark.lanes != 0 &&
         std::uint64_t{mark.lanes} >> width == 0 && mark.enter % 2 == 1 && (mark.leave == 0 || leaves_in_time) &&
         (mark.stage < recording.names.size() || mark.stage >= wire::WarpMark::marking);
}

}  // namespace

bool StageRecords::add(wire::Kind kind, std::string_view body) {
  // A record with no fields still takes a byte.
  const std::string_view text = body.substr(body.empty() ? 0 : 1);
  if (kind == wire::MarkedKernel::kind) {
    marked_symbols.emplace(text);
  } else if (kind == wire::StagesStopped::kind) {
    why_stopped = text;
  } else if (kind == wire::StageStream::kind && body.size() == sizeof(wire::StageStream)) {
    probe_streams.insert(items_of<wire::StageStream>(body).front().stream);
  } else if (kind == wire::StageName::kind && !is_whole() && !text.empty()) {
    launches.at(last_).names.emplace_back(text);
  } else {
    return kind == wire::StageLaunch::kind ? add_launch(body) : kind == wire::StageMarks::kind && add_marks(text);
  }
  return true;
}

bool StageRecords::is_whole() const {
  if (launches.empty()) {
    return true;
  }
  const auto& [launch, names, marks] = launches.at(last_);
  return names.size() == launch.names && marks.size() == launch.marks;
}

bool StageRecords::add_launch(std::string_view body) {
  if (body.size() != sizeof(wire::StageLaunch) || !is_whole()) {
    return false;
  }
  const auto launch = items_of<wire::StageLaunch>(body).front();
  last_ = launch.correlation;
  return launches.try_emplace(last_, launch).second && launch.blocks > 0 && launch.blocks <= wire::most_stage_blocks &&
         launch.threads > 0 && launch.threads <= wire::most_block_threads && launch.names < wire::WarpMark::marking;
}

bool StageRecords::add_marks(std::string_view bytes) {
  if (is_whole() || bytes.size() % sizeof(wire::WarpMark) != 0) {
    return false;
  }
  StageRecording& recording = launches.at(last_);
  for (const wire::WarpMark& mark : items_of<wire::WarpMark>(bytes)) {
    if (!is_sound(mark, recording)) {
      return false;
    }
    recording.marks.push_back(mark);
  }
  return true;
}

}  // namespace cubisect::probes
