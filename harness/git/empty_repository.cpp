#include "harness/git/empty_repository.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "harness/git/objects.hpp"

namespace cubisect::git {

namespace fs = std::filesystem;

bool is_in_repository(const fs::path& folder) {
  check(git_libgit2_init());
  git_buf found{};
  const int status = git_repository_discover(&found, folder.c_str(), 0, nullptr);
  git_buf_dispose(&found);
  return status != GIT_ENOTFOUND;
}

fs::path empty_repository(const fs::path& folder) {
  if (fs::exists(folder)) {
    return folder;
  }
  check(git_libgit2_init());
  // Another cubisect sees all of it, or nothing.
  const fs::path partial = fmt::format("{}.{}", folder.string(), ::getpid());
  fs::create_directories(partial);
  Objects objects(acquire(git_repository_free, git_repository_init, partial.c_str(), 1U));
  const std::string commit = objects.remember(
      GIT_OBJECT_COMMIT, fmt::format("tree {0}\nauthor {1}\ncommitter {1}\n\nNo repository\n",
                                     objects.remember(GIT_OBJECT_TREE, ""), "cubisect <cubisect@invalid> 0 +0000"));
  objects.write_remembered(partial / "objects", commit);
  std::ofstream(partial / "HEAD") << commit << '\n';
  std::error_code taken;
  fs::rename(partial, folder, taken);
  fs::remove_all(partial);
  return folder;
}

}  // namespace cubisect::git
