#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

// Charts of text. Their scale spans a tenth of the values' size at least, so that noise does not look like a step.
namespace cubisect::report {

struct ChartPoint {
  double value = 0;
  char mark = 0;  ///< Drawn on the axis below the point, unless 0.
};

/// Several lines, with a scale, and the two labels at the ends of the axis. Where points outnumber the columns,
/// a column reaches from the lowest to the highest of its points, so that no spike is lost. `points` is not empty.
[[nodiscard]] std::string chart(std::span<const ChartPoint> points, std::string_view unit, std::string_view first_label,
                                std::string_view last_label);

/// One line of at most `width` characters, each as high as the highest of its points. `points` is not empty.
[[nodiscard]] std::string sparkline(std::span<const ChartPoint> points, std::size_t width);

}  // namespace cubisect::report
