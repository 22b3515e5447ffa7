#pragma once

#include <string>
#include <vector>

namespace cubisect::git {

/// A commit of another repository, whose files lie in a folder among a commit's own, as a submodule's do.
struct Mount {
  std::string path;
  std::string clone;  ///< Where that repository is.
  std::string commit;
  std::vector<std::string> globs;  ///< Choose its files, from its own root; none chooses all.
};

}  // namespace cubisect::git
