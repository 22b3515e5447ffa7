#pragma once

#include <vector>

#include "harness/cli/command.hpp"
#include "harness/results/stored.hpp"

namespace cubisect::cli {

/// A command's own options, followed by those that all readers of stored results have.
[[nodiscard]] inline std::vector<Option> with_selection(std::vector<Option> options, results::Selection& selection) {
  options.insert(options.end(),
                 {{"--metric", "GLOB", "Only these metrics; may repeat", &selection.metrics},
                  {"--kernel", "NAME", "Short for --metric kernel/NAME/time", &selection.kernels},
                  {"--config", "HASH|all", "Results of another recipe or --set (default: the present recipe's)",
                   &selection.config},
                  {"--profiler", "NAME", "Only results from cupti, ncu, none or import:FORMAT", &selection.profiler}});
  return options;
}

}  // namespace cubisect::cli
