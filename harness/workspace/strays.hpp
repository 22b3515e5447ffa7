#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/git/repository.hpp"
#include "harness/process/file_log.hpp"

namespace cubisect::workspace {

/// A file that a build or a run took from elsewhere, though its slot has its own.
struct Stray {
  enum class StrayKind { library, program, module, file };

  StrayKind kind = StrayKind::file;
  std::filesystem::path used;
  std::filesystem::path own;
  /// For a Python module: its outermost package, and the folders that hold the two copies of that.
  std::string package;
  std::filesystem::path used_root;
  std::filesystem::path own_root;
};

/// Looks among a run's resolved uses for files of the user's checkout, of another slot, or of an installed copy.
[[nodiscard]] std::vector<Stray> find_strays(const process::FileUses& uses, const std::filesystem::path& slot,
                                             const git::Repository& repository);

}  // namespace cubisect::workspace
