#include <fmt/format.h>

#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "harness/base/error.hpp"
#include "harness/git/trees.hpp"

namespace cubisect::git {
namespace {

namespace fs = std::filesystem;

/// Reads one repository's working tree into `store`, and its submodules' into `modules`.
class Reader {
 public:
  Reader(git_repository* repository, Objects& store, Objects& modules)
      : repository_(repository),
        root_(git_repository_workdir(repository)),
        index_(open_index(repository)),
        store_(store),
        modules_(modules) {}

  std::string commit(bool even_if_unchanged) {
    git_oid head_id;
    check(git_reference_name_to_id(&head_id, repository_, "HEAD"));
    std::string head = to_hex(head_id);
    TreeEdits edits;
    for (const std::string& path : candidates()) {
      edits[path] = read(path);
    }
    const std::string tree = edit_tree(store_, store_.tree_of(head), edits);
    if (tree == store_.tree_of(head) && !even_if_unchanged) {
      return head;
    }
    return commit_on(store_, head, tree, "Uncommitted changes");
  }

 private:
  static Handle<git_index> open_index(git_repository* repository) {
    git_index* index = nullptr;
    if (git_repository_index(&index, repository) < 0) {
      throw Error(
          "WORKTREE needs the index, and libgit2 cannot read a sparse or split one, nor one with no checksum: " +
              last_fault(),
          "run `git sparse-checkout reapply --no-sparse-index`, `git update-index --no-split-index`, or "
          "`git config index.skipHash false && git update-index --force-write-index`");
    }
    return {index, git_index_free};
  }

  /// Every path that may differ from HEAD.
  [[nodiscard]] std::set<std::string> candidates() const {
    git_status_options options;
    check(git_status_options_init(&options, GIT_STATUS_OPTIONS_VERSION));
    options.flags =
        GIT_STATUS_OPT_INCLUDE_UNTRACKED | GIT_STATUS_OPT_RECURSE_UNTRACKED_DIRS | GIT_STATUS_OPT_EXCLUDE_SUBMODULES;
    const auto list = acquire(git_status_list_free, git_status_list_new, repository_, &options);
    std::set<std::string> paths;
    for (std::size_t i = 0; i < git_status_list_entrycount(list.get()); ++i) {
      const git_status_entry* status = git_status_byindex(list.get(), i);
      const std::string path =
          (status->head_to_index ? status->head_to_index : status->index_to_workdir)->new_file.path;
      // What ends in a slash is another repository, which git would not add either.
      if (!path.ends_with('/')) {
        paths.insert(path);
      }
    }
    for (std::size_t i = 0; i < git_index_entrycount(index_.get()); ++i) {
      const git_index_entry* entry = git_index_get_byindex(index_.get(), i);
      // Git's status never looks at a file with one of these marks.
      const bool unwatched = (entry->flags & GIT_INDEX_ENTRY_VALID) != 0 ||
                             ((entry->flags_extended & GIT_INDEX_ENTRY_SKIP_WORKTREE) != 0 &&
                              fs::exists(fs::symlink_status(root_ / entry->path)));
      if (unwatched || entry->mode == GIT_FILEMODE_COMMIT) {
        paths.insert(entry->path);
      }
    }
    return paths;
  }

  /// As `git add` would store it. With converted line ends, every line would else differ from HEAD's.
  [[nodiscard]] std::string as_stored(const std::string& path, std::string_view content) const {
    const auto filters = acquire(git_filter_list_free, git_filter_list_load, repository_, nullptr, path.c_str(),
                                 GIT_FILTER_TO_ODB, GIT_FILTER_ALLOW_UNSAFE);
    git_buf buffer = GIT_BUF_INIT;
    const Handle<git_buf> owner(&buffer, git_buf_dispose);
    check(git_filter_list_apply_to_buffer(&buffer, filters.get(), content.data(), content.size()));
    return {buffer.ptr, buffer.size};
  }

  TreeEntry read(const std::string& path) {
    const fs::path file = root_ / path;
    const git_index_entry* staged = git_index_get_bypath(index_.get(), path.c_str(), 0);
    const bool is_submodule = staged != nullptr && staged->mode == GIT_FILEMODE_COMMIT;
    if (is_submodule && fs::exists(file / ".git")) {
      const auto module = open_repository(file);
      return {.mode = GIT_FILEMODE_COMMIT, .id = Reader(module.get(), modules_, modules_).commit(false)};
    }
    const fs::file_status status = fs::symlink_status(file);
    if (fs::is_symlink(status)) {
      return {.mode = GIT_FILEMODE_LINK, .id = store_.remember(GIT_OBJECT_BLOB, fs::read_symlink(file).native())};
    }
    if (fs::is_regular_file(status)) {
      std::ifstream input(file, std::ios::binary);
      if (!input) {
        throw Error("WORKTREE holds " + path + ", which cannot be read", "add it to .gitignore");
      }
      std::ostringstream content;
      content << input.rdbuf();
      const bool runs = (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
      return {.mode = runs ? GIT_FILEMODE_BLOB_EXECUTABLE : GIT_FILEMODE_BLOB,
              .id = store_.remember(GIT_OBJECT_BLOB, as_stored(path, content.view()))};
    }
    // What a sparse checkout leaves out has not been deleted.
    if (is_submodule || (staged != nullptr && (staged->flags_extended & GIT_INDEX_ENTRY_SKIP_WORKTREE) != 0)) {
      return {.mode = static_cast<git_filemode_t>(staged->mode), .id = to_hex(staged->id)};
    }
    return {};
  }

  git_repository* repository_;
  fs::path root_;
  Handle<git_index> index_;
  Objects& store_;
  Objects& modules_;
};

}  // namespace

std::string commit_working_tree(Objects& objects) {
  if (git_repository_is_bare(objects.handle()) != 0) {
    throw Error("WORKTREE names the files on disk, and a bare repository has none",
                "name a commit, or use a clone with a working tree");
  }
  return Reader(objects.handle(), objects, objects.submodules()).commit(true);
}

}  // namespace cubisect::git
