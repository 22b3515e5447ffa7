#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "harness/process/file_log.hpp"
#include "harness/workspace/build_trail.hpp"

namespace cubisect::workspace {

/// Knows a library by the functions that a commit defines in source files that took no part in a run.
class UnusedSources {
 public:
  /// `loaded` are the slot's binaries among the run's uses, which are sorted.
  UnusedSources(const std::filesystem::path& slot, const BuildTrail& build, const process::FileUses& run,
                const std::set<std::filesystem::path>& loaded);

  struct Origin {
    std::filesystem::path known_by;  ///< The file that defines the most of its functions, a bundled one last.
    /// All that it may be made of, since hidden functions and data leave no trace.
    std::set<std::filesystem::path> sources;
  };

  /// Empty for another project's library.
  [[nodiscard]] Origin behind(const std::filesystem::path& library) const;

 private:
  struct SourceFunctions {
    std::filesystem::path path;
    bool is_used = false;
    std::set<std::string> functions;
  };

  /// The file by which a library with these functions is known, if it is.
  [[nodiscard]] std::filesystem::path known_by(const std::filesystem::path& library,
                                               const std::set<std::string>& functions) const;

  std::filesystem::path slot_;
  std::vector<SourceFunctions> own_;
  std::vector<std::filesystem::path> carried_;
  std::set<std::string> used_functions_;
};

}  // namespace cubisect::workspace
