#pragma once

#include <filesystem>
#include <vector>

#include "harness/process/file_log.hpp"
#include "harness/workspace/build.hpp"
#include "harness/workspace/strays.hpp"

namespace cubisect::workspace {

/// A file from elsewhere that may have taken the place of one of the slot's. That misleads only between commits that
/// differ in their own.
struct StandIn {
  Stray stray;
  bool looks_alike = true;
  bool is_rewritten = false;       ///< By this commit's build or run, so it stands in for later ones only.
  std::filesystem::path known_by;  ///< Of a binary: a source file that has its functions, if those tell.
};

constexpr const char* unless_meant = "; if that very file is meant, list it in `inputs`";

enum class UsedBy { build, run };

/// Finds copies of the slot's files, and binaries that were compiled from such. The uses are absolute and sorted.
[[nodiscard]] std::vector<StandIn> find_stand_ins(const process::FileUses& uses, UsedBy user, const BuiltSlot& slot);

}  // namespace cubisect::workspace
