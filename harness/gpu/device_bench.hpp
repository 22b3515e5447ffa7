#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/device/reading.hpp"

// Runs our CUDA program. Needs no database, and throws a site error where the program cannot do its work.
namespace cubisect::gpu {

/// The cards that CUDA sees, in its order.
[[nodiscard]] std::vector<device::Card> list_cards();

struct BenchRequest {
  bool quick = true;
  /// Of the free memory, beyond the few chunks that are always tested. A card that others use is spared it.
  double memory_percent = 0;
  std::optional<std::string> visible_devices;  ///< In place of our own CUDA_VISIBLE_DEVICES.
};

/// Measures the first visible card; by default in about a second. The caller holds the card: see card_lock.hpp.
[[nodiscard]] device::Reading bench_card(const BenchRequest& request = {});

}  // namespace cubisect::gpu
