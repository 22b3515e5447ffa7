#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "harness/base/error.hpp"
#include "harness/git/objects.hpp"
#include "harness/git/snapshot.hpp"

namespace cubisect::git {
namespace {

namespace fs = std::filesystem;

void write(const fs::path& file, std::string_view text) {
  if (std::ofstream output(file); !(output << text << std::flush)) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + file.string());
  }
}

std::string packed_tags(git_repository* repository) {
  std::string text;
  const auto add = [](const char* name, git_oid* id, void* list) {
    *static_cast<std::string*>(list) += fmt::format("{} {}\n", to_hex(*id), name);
    return 0;
  };
  check(git_tag_foreach(repository, add, &text));
  return text;
}

/// Without an index, `git describe --dirty` would take every file for deleted.
void write_index(const fs::path& file, const git_tree* tree, const std::map<std::string, Snapshot::File>& present) {
  const auto index = acquire(git_index_free, git_index_open, file.c_str());
  // libgit2 also refuses names that are unsafe only on other systems; the build can do without an index.
  if (git_index_read_tree(index.get(), tree) < 0) {
    return;
  }
  for (std::size_t i = 0; i < git_index_entrycount(index.get()); ++i) {
    git_index_entry entry = *git_index_get_byindex(index.get(), i);
    if (present.contains(entry.path)) {
      continue;
    }
    entry.flags_extended |= GIT_INDEX_ENTRY_SKIP_WORKTREE;
    check(git_index_add(index.get(), &entry));
  }
  if (git_index_write(index.get()) < 0) {
    throw site_error(last_fault(), "make room on that disk, or choose another with --work-dir");
  }
}

}  // namespace

void Snapshot::write_git_directory(const fs::path& folder, const fs::path& work_tree) const {
  const Objects& objects = repository_.objects();
  fs::create_directories(folder / "refs");
  fs::create_directories(folder / "objects/info");
  objects.write_remembered(folder / "objects", commit_);
  write(folder / "objects/info/alternates", (objects.common_dir() / "objects").string() + "\n");
  write(folder / "config", fmt::format("[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tworktree = {}\n",
                                       work_tree.lexically_relative(folder).string()));
  write(folder / "HEAD", commit_ + "\n");
  write(folder / "packed-refs", packed_tags(objects.handle()));
  if (repository_.is_shallow()) {
    fs::copy_file(objects.common_dir() / "shallow", folder / "shallow");
  }
  write_index(folder / "index", objects.tree(objects.tree_of(commit_)).get(), files_);
}

}  // namespace cubisect::git
