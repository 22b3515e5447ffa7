#pragma once

#include <vector>

#include "harness/cli/command.hpp"
#include "harness/results/stored.hpp"

namespace cubisect::cli {

/// A command's own options, followed by those that all readers of stored results have.
[[nodiscard]] inline std::vector<Option> with_selection(std::vector<Option> options, results::Selection& selection) {
  options.insert(
      options.end(),
      {{"--metric", "GLOB", "Only these metrics; may repeat", &selection.metrics},
       {"--kernel", "NAME", "Short for --metric kernel/NAME/time", &selection.kernels},
       {"--config", "HASH|all", "Results of another recipe or --set (default: the present recipe's)",
        &selection.config},
       {"--branch", "NAME", "The swept branch to read (default: the one checked out, or else the main one)",
        &selection.branch},
       {"--profiler", "NAME", "Only results from cupti, ncu, none, code or import:FORMAT", &selection.profiler}});
  return options;
}

[[nodiscard]] inline Option since_option(std::string& date) {
  return {"--since", "DATE", "Only commits from this date on: 2026-03-01, yesterday, \"2 weeks ago\"", &date};
}

}  // namespace cubisect::cli
