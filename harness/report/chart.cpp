#include "harness/report/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

constexpr int levels = 8;
constexpr std::size_t chart_width = 64;
constexpr std::size_t widest_spacing = 4;

struct Extent {
  double low = 0;
  double high = 0;
};

Extent extent_of(std::span<const ChartPoint> points) {
  const auto [lowest, highest] = std::ranges::minmax(points, {}, &ChartPoint::value);
  return {lowest.value, highest.value};
}

/// Starts at the lowest value, so that a quiet series lies in the middle of the bottom level and stays there.
Extent scale_of(std::span<const ChartPoint> points) {
  const auto [low, high] = extent_of(points);
  return {low, std::max(high, low + (low == 0 && high == 0 ? 1 : 0.1 * std::abs(low)))};
}

int level_of(double value, const Extent& scale) {
  const double fraction = (value - scale.low) / (scale.high - scale.low);
  return std::isfinite(fraction) ? static_cast<int>(std::lround(fraction * (levels - 1))) : 0;
}

std::vector<std::span<const ChartPoint>> columns_of(std::span<const ChartPoint> points, std::size_t width) {
  const std::size_t count = std::min(points.size(), width);
  std::vector<std::span<const ChartPoint>> columns;
  for (std::size_t column = 0; column < count; ++column) {
    const std::size_t first = column * points.size() / count;
    columns.push_back(points.subspan(first, (column + 1) * points.size() / count - first));
  }
  return columns;
}

}  // namespace

std::string chart(std::span<const ChartPoint> points, std::string_view unit, std::string_view first_label,
                  std::string_view last_label) {
  const Extent scale = scale_of(points);
  const auto columns = columns_of(points, chart_width);
  const std::size_t spacing = std::min(chart_width / columns.size(), widest_spacing);
  std::array<std::string, levels> lines;
  std::string axis;
  for (const auto& column : columns) {
    const auto [low, high] = extent_of(column);
    for (int level = 0; level < levels; ++level) {
      const bool reached = level_of(low, scale) <= level && level <= level_of(high, scale);
      lines.at(level) += std::string(spacing - 1, ' ') + (reached ? "•" : " ");
    }
    const auto marked = std::ranges::find_if(column, [](const ChartPoint& point) { return point.mark != 0; });
    axis += fmt::format("{:─>{}}", marked == column.end() ? "" : std::string(1, marked->mark), spacing);
  }

  const std::string top = terminal_line(quantity(scale.high, unit));
  const std::string bottom = terminal_line(quantity(scale.low, unit));
  const std::size_t margin = std::max(display_width(top), display_width(bottom));
  std::string text;
  for (int level = levels - 1; level >= 0; --level) {
    const std::string label = level == levels - 1 ? top : level == 0 ? bottom : "";
    const std::string& line = lines.at(level);
    text += fmt::format("{:>{}} {}{}\n", label, margin, label.empty() ? "│" : "┤",
                        line.substr(0, line.find_last_not_of(' ') + 1));
  }
  const std::size_t width = std::max(columns.size() * spacing, first_label.size() + 1 + last_label.size());
  return text + fmt::format("{0:{1}} └{2}\n{0:{1}}  {3}{4:>{5}}\n", "", margin, axis, first_label, last_label,
                            width - first_label.size());
}

std::string sparkline(std::span<const ChartPoint> points, std::size_t width) {
  constexpr std::array<const char*, levels> bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const Extent scale = scale_of(points);
  std::string line;
  for (const auto& column : columns_of(points, width)) {
    line += bars.at(level_of(extent_of(column).high, scale));
  }
  return line;
}

}  // namespace cubisect::report
