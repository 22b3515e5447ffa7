#pragma once

#include <filesystem>
#include <string>

#include "harness/git/snapshot.hpp"
#include "harness/workspace/build.hpp"

namespace cubisect::workspace {

/// Sends a slot's CMake builds through ccache, so that slots share objects and none is ever stale.
class CompilerCache {
 public:
  /// `site` names what ccache cannot see for itself: the toolchain and the cards. With `recache`, nothing is a hit.
  CompilerCache(std::filesystem::path slot, const git::Snapshot& snapshot, const std::string& site, bool recache);

  /// Adds ccache's settings to one step's environment. They also hold for a build that calls ccache on its own.
  /// Without `offer`, CMake is not told to use it: a container may not have it.
  void configure(flags::Variables& environment, bool offer) const;

 private:
  std::filesystem::path slot_;
  std::string unseen_;
  bool recache_;
};

}  // namespace cubisect::workspace
