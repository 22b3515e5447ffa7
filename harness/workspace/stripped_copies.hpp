#pragma once

#include <filesystem>
#include <vector>

#include "harness/process/file_log.hpp"
#include "harness/workspace/strays.hpp"

namespace cubisect::workspace {

/// The programs and libraries that a run used in place of the slot's. They are known by what outlasts stripping, and so
/// under any name. The uses are absolute and sorted.
[[nodiscard]] std::vector<Stray> find_stripped_copies(const process::FileUses& uses, const std::filesystem::path& slot);

}  // namespace cubisect::workspace
