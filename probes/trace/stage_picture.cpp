#include "probes/trace/stage_picture.hpp"

#include <functional>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <span>

#include "probes/stages/stages.cuh"

namespace cubisect::probes {
namespace {

constexpr std::uint32_t threads_stored = 512;
constexpr std::size_t slices_stored = 4096;
/// What it takes to note that a stage is left: a reading of the clock, and a store.
constexpr std::uint64_t leaving_ns = 32;
constexpr std::uint64_t longest_picture_ns = std::uint64_t{1} << 40;

/// A mark, on the clock of its block.
struct StageVisit {
  std::uint64_t enter, leave;
  std::uint32_t lanes;
  std::uint16_t warp, stage;
};

std::vector<StageVisit> visits_of_block(std::span<const wire::WarpMark> marks, std::span<const std::uint16_t> stages) {
  // The ticks wrap round, so only their differences count.
  const auto time_of = [&](std::uint32_t ticks) -> std::int64_t {
    return static_cast<std::int32_t>(ticks - marks.front().enter);
  };
  std::int64_t first = 0;
  std::int64_t last = 0;
  for (const wire::WarpMark& mark : marks) {
    first = std::min(first, time_of(mark.enter));
    last = std::max({last, time_of(mark.enter), mark.leave == 0 ? 0 : time_of(mark.leave)});
  }
  std::vector<StageVisit> visits;
  for (const wire::WarpMark& mark : marks) {
    const bool has_end = mark.leave != 0 && mark.stage != wire::WarpMark::out_of_room;
    const std::int64_t leave = std::max(has_end ? time_of(mark.leave) : last, time_of(mark.enter));
    visits.push_back({static_cast<std::uint64_t>(time_of(mark.enter) - first) << cubisect_stages::tick_shift,
                      static_cast<std::uint64_t>(leave - first) << cubisect_stages::tick_shift, mark.lanes, mark.warp,
                      mark.stage < stages.size() ? stages[mark.stage] : mark.stage});
  }
  return visits;
}

void append_slice(const StageSlice& slice, std::vector<StageSlice>& slices) {
  StageSlice* last = slices.empty() ? nullptr : &slices.back();
  if (last != nullptr && std::tie(last->warp, last->end, last->stage, last->lanes, last->present) ==
                             std::tie(slice.warp, slice.start, slice.stage, slice.lanes, slice.present)) {
    last->end = slice.end;
  } else {
    slices.push_back(slice);
  }
}

/// `open` are the visits that go on at this time, the oldest first.
void add_slice(StageSlice slice, std::span<const StageVisit> open, std::vector<StageSlice>& slices) {
  slice.stage = open.back().stage;
  for (std::size_t n = open.size(); n-- > 0;) {
    slice.lanes |= open[n].stage == slice.stage ? open[n].lanes & ~slice.present : 0;
    slice.present |= open[n].lanes;
  }
  append_slice(slice, slices);
}

void slice_warp(std::span<StageVisit> visits, std::vector<StageSlice>& slices) {
  std::ranges::stable_sort(visits, {}, &StageVisit::enter);
  std::vector<StageVisit> open;
  std::uint64_t now = 0;
  std::uint64_t last_left = 0;
  for (auto next = visits.begin(); next != visits.end() || !open.empty();) {
    std::uint64_t until = next == visits.end() ? std::numeric_limits<std::uint64_t>::max() : next->enter;
    for (const StageVisit& visit : open) {
      until = std::min(until, visit.leave);
    }
    if (!open.empty() && open.back().stage != wire::WarpMark::marking) {
      const std::uint64_t start = open.back().enter < last_left ? std::max(now, last_left + leaving_ns) : now;
      if (until > start) {
        add_slice({visits.front().warp, start, until}, open, slices);
      }
    }
    now = until;
    for (; next != visits.end() && next->enter == now; ++next) {
      if (next->stage == wire::WarpMark::out_of_room) {
        slices.push_back({next->warp, now, next->leave, next->stage, ~0U, ~0U});
        return;
      }
      open.push_back(*next);
    }
    if (std::erase_if(open, [&](const StageVisit& visit) { return visit.leave <= now; }) > 0) {
      last_left = now;
    }
  }
}

/// Calls `take` with each run of neighbours that have one key.
template <typename Item, typename Key, typename Take>
void for_each_group(std::span<Item> items, const Key& key, const Take& take) {
  while (!items.empty()) {
    const auto end = std::ranges::find_if(items, [&](const Item& item) { return key(item) != key(items.front()); });
    take(std::span(items.begin(), end));
    items = {end, items.end()};
  }
}

/// What one warp does in one row of a picture.
struct RowPart {
  std::int64_t time = 0;
  const StageSlice* slice = nullptr;  ///< The longest. Null for time in no stage.
};

/// Times are multiplied by `rows`, so that each row lasts `duration`.
std::vector<std::map<int, RowPart>> parts_by_row(std::span<const StageSlice> slices, std::uint64_t duration,
                                                 std::uint64_t rows) {
  constexpr int no_stage = -1;
  std::vector<std::map<int, RowPart>> parts(rows, {{no_stage, {static_cast<std::int64_t>(duration)}}});
  for (const StageSlice& slice : slices) {
    const std::uint64_t start = slice.start * rows;
    const std::uint64_t end = slice.end * rows;
    for (std::uint64_t row = start / duration; row < rows && row * duration < end; ++row) {
      const auto time =
          static_cast<std::int64_t>(std::min(end, (row + 1) * duration) - std::max(start, row * duration));
      RowPart& part = parts[row][slice.stage];
      part.time += time;
      parts[row][no_stage].time -= time;
      if (part.slice == nullptr || slice.end - slice.start > part.slice->end - part.slice->start) {
        part.slice = &slice;
      }
    }
  }
  return parts;
}

void thin_out(StagePicture& picture) {
  const std::uint64_t rows = slices_stored / (std::size_t{picture.blocks} * picture.block_warps());
  const std::uint64_t duration = picture.duration();
  picture.slices = slices_in_rows(picture, duration, rows);
  for (StageSlice& slice : picture.slices) {
    slice.start = slice.start * duration / rows;
    slice.end = slice.end * duration / rows;
  }
}

bool is_sound(const StagePicture& picture) {
  return picture.blocks > 0 && picture.blocks <= wire::most_stage_blocks && picture.threads > 0 &&
         picture.threads <= wire::most_block_threads && picture.slices.size() <= slices_stored &&
         std::ranges::all_of(picture.slices, [&](const StageSlice& slice) {
           return slice.warp < picture.blocks * picture.block_warps() && slice.start <= slice.end &&
                  slice.end < longest_picture_ns &&
                  (slice.stage < picture.stages.size() || slice.stage >= wire::WarpMark::out_of_room);
         });
}

}  // namespace

std::uint64_t StagePicture::duration() const {
  return slices.empty() ? 0 : std::ranges::max(slices, {}, &StageSlice::end).end;
}

StagePicture slice_recording(const StageRecording& recording) {
  StagePicture picture{recording.launch.blocks, recording.launch.stride, recording.launch.threads};
  std::map<std::string, std::uint16_t> known;
  std::vector<std::uint16_t> stages;
  for (const std::string& name : recording.names) {
    const auto [stage, is_new] = known.try_emplace(name, static_cast<std::uint16_t>(known.size()));
    if (is_new) {
      picture.stages.push_back(name);
    }
    stages.push_back(stage->second);
  }
  const auto block_of = [&](const wire::WarpMark& mark) { return mark.warp / picture.block_warps(); };
  for_each_group(std::span(recording.marks), block_of, [&](std::span<const wire::WarpMark> marks) {
    std::vector<StageVisit> visits = visits_of_block(marks, stages);
    for_each_group(std::span(visits), std::mem_fn(&StageVisit::warp),
                   [&](std::span<StageVisit> of_warp) { slice_warp(of_warp, picture.slices); });
  });
  return picture;
}

StagePicture first_blocks(StagePicture picture, std::uint32_t threads) {
  picture.blocks = std::clamp(threads / (picture.block_warps() * wire::warp_size), 1U, picture.blocks);
  std::erase_if(picture.slices,
                [&](const StageSlice& slice) { return slice.warp >= picture.blocks * picture.block_warps(); });
  return picture;
}

std::vector<StageSlice> slices_in_rows(const StagePicture& picture, std::uint64_t duration, std::uint64_t rows) {
  std::vector<StageSlice> shown;
  for_each_group(std::span(picture.slices), std::mem_fn(&StageSlice::warp), [&](std::span<const StageSlice> slices) {
    std::map<int, std::int64_t> owed;
    std::uint64_t row = 0;
    for (auto& parts : parts_by_row(slices, duration, rows)) {
      std::erase_if(parts, [](const auto& entry) { return entry.second.time <= 0; });
      for (const auto& [stage, part] : parts) {
        owed[stage] += part.time;
      }
      const auto& [stage, part] =
          *std::ranges::max_element(parts, {}, [&](const auto& entry) { return owed[entry.first]; });
      owed[stage] -= static_cast<std::int64_t>(duration);
      if (const StageSlice* slice = part.slice) {
        append_slice({slice->warp, row, row + 1, slice->stage, slice->lanes, slice->present}, shown);
      }
      ++row;
    }
  });
  return shown;
}

std::string stored_form(const StagePicture& picture) {
  StagePicture kept = first_blocks(picture, threads_stored);
  if (kept.slices.size() > slices_stored) {
    thin_out(kept);
  }
  auto slices = nlohmann::json::array();
  for (const auto& [warp, start, end, stage, lanes, present] : kept.slices) {
    slices.push_back({warp, start, end, stage, lanes, present});
  }
  const nlohmann::json object{{"blocks", kept.blocks},
                              {"stride", kept.stride},
                              {"threads", kept.threads},
                              {"stages", kept.stages},
                              {"slices", std::move(slices)}};
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<StagePicture> read_stage_picture(std::string_view text) try {
  const auto object = nlohmann::json::parse(text);
  const auto number = [](const nlohmann::json& value) { return value.get_ref<const std::uint64_t&>(); };
  const auto word = [&](const nlohmann::json& value) { return static_cast<std::uint32_t>(number(value)); };
  StagePicture picture{word(object.at("blocks")), word(object.at("stride")), word(object.at("threads")),
                       object.at("stages").get<std::vector<std::string>>()};
  for (const nlohmann::json& slice : object.at("slices")) {
    picture.slices.push_back({word(slice.at(0)), number(slice.at(1)), number(slice.at(2)),
                              static_cast<std::uint16_t>(number(slice.at(3))), word(slice.at(4)), word(slice.at(5))});
  }
  return is_sound(picture) ? std::optional(std::move(picture)) : std::nullopt;
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

}  // namespace cubisect::probes
