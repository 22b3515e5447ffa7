#include "harness/report/bitmap.hpp"

#include <png.h>

#include <algorithm>
#include <stdexcept>

namespace cubisect::report {
namespace {

constexpr int glyph_rows = 8;
constexpr int glyph_columns = 5;

/// From the space to `~`, eight rows each. A row is a digit in base 32, whose five bits are its dots.
constexpr std::string_view glyphs =
    "00000000 44444040 AAA00000 AAVAVAA0 4FKE5U40 OP248J30 CIK8LID0 44800000 "
    "24888420 84222480 04LEL400 044V4400 00000C48 000V0000 00000CC0 11248GG0 "
    "EHJLPHE0 4C4444E0 EH1248V0 U11E11U0 26AIV220 VGU11HE0 68GUHHE0 V1248880 "
    "EHHEHHE0 EHHF12C0 0CC0CC00 0CC0C480 248G8420 00V0V000 84212480 EH124040 "
    "EHNLNGE0 EHHVHHH0 UHHUHHU0 EHGGGHE0 UHHHHHU0 VGGUGGV0 VGGUGGG0 EHGNHHF0 "
    "HHHVHHH0 E44444E0 72222IC0 HIKOKIH0 GGGGGGV0 HRLLHHH0 HHPLJHH0 EHHHHHE0 "
    "UHHUGGG0 EHHHLID0 UHHUKIH0 FGGE11U0 V4444440 HHHHHHE0 HHHHHA40 HHHLLLA0 "
    "HHA4AHH0 HHA44440 V1248GV0 E88888E0 GG842110 E22222E0 4AH00000 0000000V "
    "84200000 00E1FHF0 GGUHHHU0 00FGGGF0 11FHHHF0 00EHVGE0 698S8880 00FHHF1E "
    "GGUHHHH0 40C444E0 206222IC GGIKOKI0 C44444E0 00QLLLL0 00UHHHH0 00EHHHE0 "
    "00UHHUGG 00FHHF11 00MPGGG0 00FGE1U0 88S88960 00HHHHF0 00HHHA40 00HHLLA0 "
    "00HA4AH0 00HHHF1E 00V248V0 34484430 44444440 O44244O0 008L2000";

}  // namespace

Bitmap::Bitmap(int width, int height)
    : width_(width), height_(height), pixels_(static_cast<std::size_t>(width) * height) {}

void Bitmap::fill(int left, int top, int width, int height, Colour colour) {
  if (std::ranges::find(palette_, colour) == palette_.end()) {
    palette_.push_back(colour);
  }
  const auto index = static_cast<std::uint8_t>(std::ranges::find(palette_, colour) - palette_.begin());
  for (int y = std::max(top, 0); y < std::min(top + height, height_); ++y) {
    const auto row = pixels_.begin() + std::ptrdiff_t{y} * width_;
    std::fill(row + std::clamp(left, 0, width_), row + std::clamp(left + width, 0, width_), index);
  }
}

void Bitmap::write(int left, int top, std::string_view text, Colour colour) {
  constexpr int dot = letter_height / glyph_rows;
  for (const char letter : text) {
    const std::size_t glyph = (letter < ' ' || letter > '~' ? '?' : letter) - ' ';
    for (int row = 0; row < glyph_rows; ++row) {
      const char digit = glyphs[glyph * (glyph_rows + 1) + row];
      const int dots = digit <= '9' ? digit - '0' : digit - 'A' + 10;
      for (int column = 0; column < glyph_columns; ++column) {
        if ((dots >> (glyph_columns - 1 - column) & 1) != 0) {
          fill(left + column * dot, top + row * dot, dot, dot, colour);
        }
      }
    }
    left += letter_width;
  }
}

std::string Bitmap::png() const {
  std::vector<std::uint8_t> palette;
  for (const Colour colour : palette_) {
    for (const int shift : {16, 8, 0}) {
      palette.push_back(static_cast<std::uint8_t>(colour >> shift));
    }
  }
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(width_),
                  .height = static_cast<png_uint_32>(height_),
                  .format = PNG_FORMAT_RGB_COLORMAP,
                  .colormap_entries = static_cast<png_uint_32>(palette_.size())};
  std::string bytes(PNG_IMAGE_PNG_SIZE_MAX(image), '\0');
  png_alloc_size_t size = bytes.size();
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels_.data(), 0, palette.data()) == 0) {
    throw std::runtime_error(std::string("libpng refused a picture: ") + image.message);
  }
  return bytes.substr(0, size);
}

}  // namespace cubisect::report
