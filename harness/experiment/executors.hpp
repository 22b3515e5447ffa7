#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/measure/executor.hpp"
#include "harness/measure/progress.hpp"
#include "harness/project/project.hpp"

namespace cubisect {

/// Where and how much to build and measure at once.
struct ExecutorOptions {
  int jobs = 0;  ///< 0 for one on each core.
  std::optional<int> slots;
  bool slurm = false;
  std::vector<std::string> gpus;  ///< Numbers or UUIDs, as nvidia-smi lists them.
  bool build_while_measuring = false;
};

/// Starts nothing. With `gpus`, our own CUDA_VISIBLE_DEVICES becomes the first of them.
[[nodiscard]] std::unique_ptr<measure::Executor> make_executor(const Project& project, const ExecutorOptions& options,
                                                               measure::Progress& progress);

}  // namespace cubisect
