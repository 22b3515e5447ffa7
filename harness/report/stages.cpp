#include "harness/report/stages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "harness/report/bitmap.hpp"

namespace cubisect::report {
namespace {

using probes::StagePicture;
using probes::StageSlice;
using probes::wire::warp_size;
using probes::wire::WarpMark;

// Paul Tol's bright and muted colours, which the colour-blind can tell apart. Grey is kept for what is no work.
constexpr std::array<Colour, 12> stage_colours{0x4477AA, 0xCCBB44, 0xEE6677, 0x228833, 0x66CCEE, 0xAA3377,
                                               0xEE7733, 0x332288, 0x44AA99, 0x882255, 0x999933, 0xFFAABB};
constexpr Colour ink = 0x202020;
constexpr Colour held_up_colour = 0xD4D4D4;
constexpr Colour barrier_colour = 0x484848;
constexpr Colour unrecorded_colour = 0xF2E6CC;

constexpr int picture_margin = 16;
constexpr int axis_width = 7 * Bitmap::letter_width + 8;
constexpr int text_line = Bitmap::letter_height + 10;
constexpr int plot_height = 400;
constexpr int warp_gap = 3;
constexpr int block_gap = 16;
constexpr std::uint32_t pixels_for_threads = 1024;
constexpr int narrowest_panel = 360;
constexpr std::size_t most_legend_entries = 40;

/// 1, 2 or 5 times a power of ten, of which at most ten cover the time.
std::uint64_t tick_for(std::uint64_t duration) {
  for (std::uint64_t power = 1;; power *= 10) {
    for (const std::uint64_t tick : {power, 2 * power, 5 * power}) {
      if (10 * tick >= duration) {
        return tick;
      }
    }
  }
}

std::string tick_label(std::uint64_t time, std::uint64_t tick) {
  std::size_t unit = 0;
  for (; tick >= 1000 && unit < 3; tick /= 1000, ++unit) {
    time /= 1000;
  }
  return fmt::format("{} {}", time, std::array{"ns", "us", "ms", "s"}.at(unit));
}

class RowDrawing {
 public:
  explicit RowDrawing(const StageRow& row) {
    const auto pixels = pixels_for_threads / static_cast<std::uint32_t>(row.size());
    int left = picture_margin + axis_width;
    for (const auto& [title, whole] : row) {
      const StagePicture picture = probes::first_blocks(whole, pixels / 2);
      const std::uint32_t lanes = picture.blocks * picture.block_warps() * warp_size;
      const Panel& panel =
          panels_.emplace_back(Panel{title, picture, left, static_cast<int>(std::clamp(pixels / lanes, 1U, 8U))});
      width_ = left + panel.width() + picture_margin;
      left = width_ + picture_margin;
      duration_ = std::max(duration_, picture.duration());
    }
    make_legend();
  }

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return legend_.back().top + text_line + picture_margin; }

  void draw(Bitmap& bitmap, int top) const {
    const int plot = top + 2 * text_line;
    const std::uint64_t tick = tick_for(duration_);
    for (std::uint64_t time = 0; time <= duration_; time += tick) {
      bitmap.write(picture_margin, plot + height_of(time) - 7, fmt::format("{:>6}", tick_label(time, tick)), ink);
      bitmap.fill(picture_margin + axis_width - 12, plot + height_of(time), 8, 1, ink);
    }
    bitmap.fill(picture_margin + axis_width - 5, plot, 1, plot_height + 1, ink);
    for (const Panel& panel : panels_) {
      bitmap.write(panel.left, top, panel.title.substr(0, panel.width() / Bitmap::letter_width), ink);
      label_blocks(bitmap, panel, top + text_line);
      for (const StageSlice& slice : probes::slices_in_rows(panel.picture, duration_, plot_height)) {
        draw_slice(bitmap, panel, slice, plot);
      }
    }
    for (const LegendEntry& entry : legend_) {
      bitmap.fill(entry.left, top + entry.top - 1, Bitmap::letter_height, Bitmap::letter_height, entry.colour);
      bitmap.write(entry.left + 2 * Bitmap::letter_width, top + entry.top, entry.text, ink);
    }
  }

 private:
  struct Panel {
    std::string title;
    StagePicture picture;
    int left;
    int thread_width;

    [[nodiscard]] int left_of(std::uint32_t warp) const {
      return left +
             static_cast<int>(warp * (warp_size * thread_width + warp_gap) + warp / picture.block_warps() * block_gap);
    }
    [[nodiscard]] int width() const {
      return std::max(narrowest_panel, left_of(picture.blocks * picture.block_warps()) - left - block_gap);
    }
  };
  struct LegendEntry {
    std::string text;
    Colour colour;
    int left, top;
  };

  void make_legend() {
    for (const Panel& panel : panels_) {
      std::ranges::copy_if(panel.picture.stages, std::back_inserter(stages_), [&](const std::string& name) {
        return stages_.size() < most_legend_entries && std::ranges::find(stages_, name) == stages_.end();
      });
    }
    int left = picture_margin + axis_width;
    int top = 2 * text_line + plot_height + text_line;
    const auto add = [&](const std::string& text, Colour colour) {
      const int width = static_cast<int>(text.size() + 4) * Bitmap::letter_width;
      if (left > picture_margin + axis_width && left + width > width_) {
        left = picture_margin + axis_width;
        top += text_line;
      }
      legend_.push_back({text, colour, left, top});
      left += width;
    };
    for (const std::string& name : stages_) {
      add(name.substr(0, 64), colour_of(name));
    }
    left = width_;
    add("held up by its warp", held_up_colour);
    add("at a barrier", barrier_colour);
    if (std::ranges::any_of(panels_, [](const Panel& panel) {
          return std::ranges::count(panel.picture.slices, WarpMark::out_of_room, &StageSlice::stage) > 0;
        })) {
      add("no room for more marks", unrecorded_colour);
    }
  }

  [[nodiscard]] Colour colour_of(const std::string& stage) const {
    return stage_colours.at((std::ranges::find(stages_, stage) - stages_.begin()) % stage_colours.size());
  }

  [[nodiscard]] int height_of(std::uint64_t time) const { return static_cast<int>(time * plot_height / duration_); }

  static void label_blocks(Bitmap& bitmap, const Panel& panel, int top) {
    const StagePicture& picture = panel.picture;
    for (int free_from = 0, block = 0; std::cmp_less(block, picture.blocks); ++block) {
      const int left = panel.left_of(block * picture.block_warps());
      const std::string text = fmt::format("{}{}", block == 0 ? "block " : "", std::uint64_t{picture.stride} * block);
      if (left >= free_from) {
        bitmap.write(left, top + 4, text, barrier_colour);
        free_from = left + static_cast<int>(text.size() + 1) * Bitmap::letter_width;
      }
    }
  }

  /// The slice's times are in rows.
  void draw_slice(Bitmap& bitmap, const Panel& panel, const StageSlice& slice, int plot) const {
    const Colour colour = slice.stage == WarpMark::waiting       ? barrier_colour
                          : slice.stage == WarpMark::out_of_room ? unrecorded_colour
                                                                 : colour_of(panel.picture.stages[slice.stage]);
    for (std::uint32_t lane = 0; lane < panel.picture.width_of(slice.warp); ++lane) {
      if ((slice.present >> lane & 1) != 0) {
        bitmap.fill(panel.left_of(slice.warp) + static_cast<int>(lane) * panel.thread_width,
                    plot + static_cast<int>(slice.start), panel.thread_width, static_cast<int>(slice.end - slice.start),
                    (slice.lanes >> lane & 1) != 0 ? colour : held_up_colour);
      }
    }
  }

  std::vector<Panel> panels_;
  std::vector<std::string> stages_;
  std::vector<LegendEntry> legend_;
  std::uint64_t duration_ = 1;
  int width_ = 0;
};

}  // namespace

std::string stages_png(const std::vector<StageRow>& rows) {
  const std::vector<RowDrawing> drawings(rows.begin(), rows.end());
  int width = 1;
  int height = picture_margin;
  for (const RowDrawing& drawing : drawings) {
    width = std::max(width, drawing.width());
    height += drawing.height();
  }
  Bitmap bitmap(width, height);
  int top = picture_margin;
  for (const RowDrawing& drawing : drawings) {
    drawing.draw(bitmap, top);
    top += drawing.height();
  }
  return bitmap.png();
}

}  // namespace cubisect::report
