#pragma once

#include <string>
#include <vector>

namespace cubisect {

/// Stands for all values of the variable of `bisect --over`, so that they share a config, which no other runs have.
inline constexpr const char* any_value = "*";

/// Where the user's repository, recipe and results are, and which part of them is meant. Empty means the default.
struct ProjectOptions {
  std::string repository;
  std::string recipe;
  std::string build_shell;  ///< With `run_shell`, stands in for a recipe.
  std::string run_shell;
  std::string run_profiler;
  std::string database;
  std::string work_dir;
  std::string machine;
  std::vector<std::string> benchmarks;
  std::vector<std::string> variants;
  std::vector<std::string> settings;  ///< Each NAME=VALUE.
  std::string over;                   ///< The variable of `bisect --over`, which each side then sets.

  [[nodiscard]] bool names_series() const { return !benchmarks.empty() || !variants.empty() || !machine.empty(); }
};

}  // namespace cubisect
