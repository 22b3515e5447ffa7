#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/process/file_log.hpp"
#include "harness/workspace/build_trail.hpp"

namespace cubisect::workspace {

/// The functions that a commit defines only in source files that took no part in a run.
class UnusedSources {
 public:
  /// `loaded` are the slot's binaries among the run's uses, which are sorted.
  UnusedSources(const std::filesystem::path& slot, const BuildTrail& build, const process::FileUses& run,
                const std::set<std::filesystem::path>& loaded);

  /// Those that define most of a stripped library's functions. Empty for any other library.
  [[nodiscard]] std::set<std::filesystem::path> behind(const std::filesystem::path& library) const;

 private:
  std::map<std::string, std::vector<std::filesystem::path>> by_function_;
};

}  // namespace cubisect::workspace
