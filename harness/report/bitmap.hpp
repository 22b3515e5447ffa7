#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cubisect::report {

/// 0xRRGGBB.
using Colour = std::uint32_t;

/// A picture of rectangles and text, in up to 256 colours. It starts white, and what lies outside it is cut off.
class Bitmap {
 public:
  static constexpr int letter_width = 12;
  static constexpr int letter_height = 16;

  Bitmap(int width, int height);

  void fill(int left, int top, int width, int height, Colour colour);
  /// In letters of its own, since a cluster's nodes may have no fonts. It shows all but ASCII as `?`.
  void write(int left, int top, std::string_view text, Colour colour);

  [[nodiscard]] std::string png() const;

 private:
  int width_;
  int height_;
  std::vector<Colour> palette_{0xFFFFFF};
  std::vector<std::uint8_t> pixels_;
};

}  // namespace cubisect::report
