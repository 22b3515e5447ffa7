#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "harness/workspace/build_trail.hpp"

namespace cubisect::workspace {

/// Tells the binaries that a build only copied into its slot, perhaps to strip them or to change their RPATH.
class StagedBinaries {
 public:
  StagedBinaries() = default;
  explicit StagedBinaries(const BuildTrail& trail);

  /// The outside file that the build read, and whose name and code this one has. Empty if there is none.
  [[nodiscard]] std::filesystem::path origin_of(const std::filesystem::path& binary) const;

 private:
  std::map<std::string, std::vector<std::filesystem::path>> read_;  ///< By lookup name.
};

}  // namespace cubisect::workspace
