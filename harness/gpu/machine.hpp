#pragma once

#include <string>

namespace cubisect::gpu {

/// The GPU's fields are empty where there is no GPU or no driver.
struct Machine {
  std::string cpu_model;
  std::string gpu_model;
  std::string gpu_uuid;
  std::string gpu_arch;  ///< The compute capability as nvcc spells it: "90".
  std::string driver_version;
  std::string cupti_version;  ///< That the probe was built for; empty in a build without CUDA.

  /// The default name of a series' machine: "NVIDIA H100 80GB HBM3, AMD EPYC 9654".
  [[nodiscard]] std::string name() const { return gpu_model.empty() ? cpu_model : gpu_model + ", " + cpu_model; }
};

/// Describes the first card of our own CUDA_VISIBLE_DEVICES, through NVML. Starts no CUDA program.
[[nodiscard]] Machine describe_machine();

/// The same for another value of that variable, such as one card of several.
[[nodiscard]] Machine describe_machine(const std::string& visible_devices);

}  // namespace cubisect::gpu
