#pragma once

#include "flags/starter.hpp"
#include "harness/workflows/project.hpp"

namespace cubisect::workflows {

/// Writes a first recipe for the files of HEAD to the project's recipe path. Never replaces a file.
[[nodiscard]] flags::Starter write_starter_recipe(const Project& project);

}  // namespace cubisect::workflows
