#pragma once

#include <functional>
#include <string>
#include <vector>

#include "flags/step.hpp"

namespace cubisect::flags {

/// The files of one commit.
struct SourceTree {
  std::vector<std::string> paths;
  std::function<std::string(const std::string& path)> read;
};

struct StarterOptions {
  std::string name;
  std::string schema;       ///< Where editors find the JSON Schema.
  std::string build_shell;  ///< If not empty, used in place of a guess.
  std::string run_shell;    ///< Likewise.
  Variables inputs;         ///< Sources that those two name and no commit has, with where they lie.
};

struct Starter {
  std::string text;
  std::string build_system;           ///< `CMake`, `Make`, `Python`, or empty if there is none of them.
  std::vector<std::string> programs;  ///< All that the project seems to build.
  std::string chosen;                 ///< The one that the recipe runs; empty if that is left to the user.
  std::size_t marked_line = 0;        ///< The line that has `fill_in_mark`, from 1; 0 if there is none.
  bool uses_gpu = false;
  std::string cuda_switch;  ///< The NAME=VALUE with which the recipe turns the CUDA code on, if it needs one.
  std::string preset;       ///< One that is made for this project.
};

/// Guesses a first recipe from a project's CMake files, Makefile or Python files. What it cannot tell is marked, all on
/// one line.
[[nodiscard]] Starter starter_recipe(const SourceTree& tree, const StarterOptions& options);

}  // namespace cubisect::flags
