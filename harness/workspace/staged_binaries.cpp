#include "harness/workspace/staged_binaries.hpp"

#include <set>

#include "harness/workspace/likeness.hpp"
#include "harness/workspace/slot_files.hpp"

namespace cubisect::workspace {

StagedBinaries::StagedBinaries(const BuildTrail& trail) {
  using How = process::FileUse::How;
  std::set<std::string> written;
  for (const process::FileUse& use : trail.uses) {
    if (use.how == How::written) {
      written.insert(use.path);
    }
  }
  for (const process::FileUse& use : trail.uses) {
    if (use.how == How::read && use.path.starts_with('/') && !written.contains(use.path)) {
      read_[lookup_name(use.path)].emplace_back(use.path);
    }
  }
}

std::filesystem::path StagedBinaries::origin_of(const std::filesystem::path& binary) const {
  if (const auto namesakes = read_.find(lookup_name(binary)); namesakes != read_.end()) {
    for (const std::filesystem::path& namesake : namesakes->second) {
      if (have_same_code(binary, namesake)) {
        return namesake;
      }
    }
  }
  return {};
}

}  // namespace cubisect::workspace
