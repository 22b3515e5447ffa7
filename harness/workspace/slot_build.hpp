#pragma once

#include <filesystem>
#include <variant>
#include <vector>

#include "harness/git/repository.hpp"
#include "harness/workspace/site.hpp"

namespace cubisect::workspace {

/// One try at building a commit, in a slot that was chosen for it.
struct SlotBuild {
  const BuildRequest& request;
  std::filesystem::path slot;
  flags::Places places;
  std::filesystem::path log_dir;
  std::size_t first_step = 0;  ///< Above 0, the slot is as the steps before it left it.
  std::size_t end_step = 0;
  bool incremental = false;    ///< Keep what the slot's last build left.
  bool through_alias = false;  ///< See CompilerCache.
};

/// Where a step's calls of nvcc are logged. See process/file_log/protocol.h.
[[nodiscard]] std::filesystem::path command_log(const std::filesystem::path& slot, const flags::Step& step);

/// Lays out the sources and runs the steps. Faults of the disk are std::system_errors or site errors.
[[nodiscard]] BuildResult build_in_slot(const SlotBuild& job, const git::Repository& repository, Site& site,
                                        const OnStep& on_step);

}  // namespace cubisect::workspace
