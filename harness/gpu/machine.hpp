#pragma once

#include <string>
#include <vector>

#include "flags/step.hpp"

namespace cubisect::gpu {

inline constexpr const char* visible_variable = "CUDA_VISIBLE_DEVICES";
/// The machine of a series that runs nothing.
inline constexpr const char* any_machine = "any machine";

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

/// Describes the card that CUDA takes under our own environment, through NVML. Starts no CUDA program.
[[nodiscard]] Machine describe_machine();

/// The same for the first of these cards, by nvidia-smi's numbers or by UUIDs.
[[nodiscard]] Machine describe_machine(const std::string& visible_devices);

/// The machine as a step sees it whose own variables may choose another card. One without a GPU stays as it is.
[[nodiscard]] Machine as_chosen_by(const flags::Variables& variables, const Machine& machine);

/// The variables that leave CUDA no choice but the cards that we take this environment to mean. Mostly there are none.
[[nodiscard]] flags::Variables pinned_cards(const flags::Variables& environment);

/// Describes each of these cards of a trace that this machine has.
[[nodiscard]] std::vector<Machine> describe_used(const std::vector<std::string>& uuids, const Machine& expected);

}  // namespace cubisect::gpu
