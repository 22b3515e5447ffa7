#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cubisect::gpu {

struct CardReading {
  unsigned processes = 0;
  unsigned long long throttle_reasons = 0;  ///< NVML's bits.
  unsigned sm_clock_mhz = 0;
  unsigned memory_clock_mhz = 0;
};

/// One GPU, read through the driver's NVML library. What the driver will not tell is empty or zero.
class NvmlCard {
 public:
  explicit NvmlCard(void* handle) : handle_(handle) {}

  [[nodiscard]] std::string model() const;
  [[nodiscard]] std::string uuid() const;
  /// "90" for compute capability 9.0.
  [[nodiscard]] std::string architecture() const;
  [[nodiscard]] CardReading read() const;

 private:
  void* handle_;
};

/// The cards that a value of CUDA_VISIBLE_DEVICES leaves, in its order; all where it is not set.
/// The first call loads NVML, which takes tens of milliseconds. Without a driver there are none.
[[nodiscard]] std::vector<NvmlCard> visible_cards(const std::optional<std::string>& visible_devices);

[[nodiscard]] std::string driver_version();

}  // namespace cubisect::gpu
