#pragma once

#include <filesystem>
#include <vector>

#include "harness/process/file_log.hpp"
#include "harness/workspace/build_trail.hpp"
#include "harness/workspace/stand_ins.hpp"

namespace cubisect::workspace {

/// The programs and libraries that a run used in place of the slot's, known by what outlasts stripping. The uses
/// include the archives that its build read.
[[nodiscard]] std::vector<StandIn> find_binary_copies(const process::FileUses& uses, const BuildTrail& trail,
                                                      const std::filesystem::path& slot);

}  // namespace cubisect::workspace
