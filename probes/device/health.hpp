#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/device/reading.hpp"

namespace cubisect::device {

/// A way's figures taken together: one figure, or one for each chunk.
struct WaySummary {
  Way way;
  std::vector<Figure> figures;  ///< Slowest first.
  std::optional<double> usual;

  /// The middle chunk's, or the faster of two.
  [[nodiscard]] double bandwidth() const { return figures[figures.size() / 2].bandwidth; }
};

/// In the order of the reading.
[[nodiscard]] std::vector<WaySummary> summarise(const Reading& reading, const Past& past);

/// Finds wrong results, slow chunks, and a card below its own past or, without one, far below its peak.
/// A card whose speed is `accepted` is not held to a past or a peak.
[[nodiscard]] Judgement judge(const Reading& reading, const Past& past, bool accepted = false);

/// "3012 GB/s", where a GB is 10^9 bytes, as in a data sheet.
[[nodiscard]] std::string bandwidth_text(double bandwidth);

}  // namespace cubisect::device
