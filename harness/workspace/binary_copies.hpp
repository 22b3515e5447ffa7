#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "harness/process/file_log.hpp"
#include "harness/workspace/strays.hpp"

namespace cubisect::workspace {

/// Binaries of the slot that its build only copied there, each with the file that it came from.
using Origins = std::map<std::filesystem::path, std::filesystem::path>;

/// Of what a run loaded. The uses are absolute and sorted, and include the binaries that its build read.
[[nodiscard]] Origins find_origins(const process::FileUses& uses, const std::filesystem::path& slot);

/// The programs and libraries that a run used in place of the slot's, known by what outlasts stripping.
[[nodiscard]] std::vector<Stray> find_binary_copies(const process::FileUses& uses, const Origins& origins,
                                                    const std::filesystem::path& slot);

}  // namespace cubisect::workspace
