#pragma once

#include <string>
#include <vector>

#include "probes/device/reading.hpp"

namespace cubisect::device {

struct Output {
  std::vector<Card> cards;
  std::vector<Figure> figures;
};

/// Reads what cubisect-device printed. Lines other than these, such as a driver's warnings, are skipped:
///   card UUID PCI ARCH MULTIPROCESSORS MEMORY_BYTES L2_BYTES BUS_BITS MEMORY_KHZ ECC MODEL...
///   figure TEST MODE BLOCKS TYPE BYTES CHUNK|-1 NANOSECONDS CORRECT
///   end
/// Throws Error unless the text is whole and has a card.
[[nodiscard]] Output read_output(const std::string& text);

}  // namespace cubisect::device
