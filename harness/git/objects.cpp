#include "harness/git/objects.hpp"

#include <fmt/format.h>
#include <git2/sys/mempack.h>
#include <git2/sys/odb_backend.h>

#include <algorithm>
#include <iterator>

#include "harness/base/error.hpp"

namespace cubisect::git {
namespace {

namespace fs = std::filesystem;

TreeEntry to_entry(const git_tree_entry* entry) {
  return {git_tree_entry_name(entry), git_tree_entry_filemode(entry), to_hex(*git_tree_entry_id(entry))};
}

struct ConfigEntry {
  std::string key, value;
};

/// Those whose key is SECTION.ANYTHING.NAME. libgit2 1.5's own search leaks 20 KB for each key that does not match.
std::vector<ConfigEntry> settings_in(const git_config* config, const std::string& section, const std::string& name) {
  std::vector<ConfigEntry> settings;
  const auto entries = acquire(git_config_iterator_free, git_config_iterator_new, config);
  for (git_config_entry* entry = nullptr; git_config_next(&entry, entries.get()) == 0;) {
    const std::string_view key = entry->name;
    if (key.starts_with(section + ".") && key.substr(section.size() + 1).ends_with("." + name)) {
      settings.push_back({entry->name, entry->value != nullptr ? entry->value : ""});
    }
  }
  return settings;
}

/// A submodule's name may have slashes in it, so its git directory is at any depth.
void find_absorbed_modules(const fs::path& folder, std::vector<fs::path>& found) {
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const bool is_git_dir = fs::exists(entry.path() / "HEAD", absent) && fs::exists(entry.path() / "objects", absent);
    if (is_git_dir) {
      found.push_back(entry.path());
    }
    find_absorbed_modules(is_git_dir ? entry.path() / "modules" : entry.path(), found);
  }
}

/// `git submodule add` of a clone that is already in place leaves its `.git` folder in the working tree.
void find_embedded_modules(const fs::path& work_tree, std::vector<fs::path>& found) {
  git_config* opened = nullptr;
  const fs::path list = work_tree / ".gitmodules";
  if (!fs::exists(list) || git_config_open_ondisk(&opened, list.c_str()) < 0) {
    return;
  }
  const Handle<git_config> modules(opened, git_config_free);
  for (const ConfigEntry& path : settings_in(opened, "submodule", "path")) {
    std::error_code absent;
    const fs::path module = fs::canonical(work_tree / path.value, absent);
    if (!module.native().starts_with((work_tree / "").native())) {
      continue;
    }
    if (fs::is_directory(module / ".git", absent)) {
      found.push_back(module / ".git");
      find_absorbed_modules(module / ".git/modules", found);
    }
    find_embedded_modules(module, found);
  }
}

}  // namespace

std::string last_fault() {
  const git_error* error = git_error_last();
  return error != nullptr ? error->message : "unknown fault";
}

void check(int status) {
  if (status < 0) {
    throw Error("cannot read the repository: " + last_fault(), "check it with `git fsck`");
  }
}

std::string to_hex(const git_oid& id) { return git_oid_tostr_s(&id); }

git_oid to_oid(const std::string& hex) {
  git_oid id;
  check(git_oid_fromstr(&id, hex.c_str()));
  return id;
}

std::string object_id(git_object_t type, std::string_view content) {
  git_oid id;
  check(git_odb_hash(&id, content.empty() ? "" : content.data(), content.size(), type));
  return to_hex(id);
}

Objects::Objects(Handle<git_repository> repository)
    : repository_(std::move(repository)), odb_(acquire(git_odb_free, git_repository_odb, repository_.get())) {
  check(git_mempack_new(&memory_));
  check(git_odb_add_backend(odb_.get(), memory_, 1000));
}

fs::path Objects::common_dir() const { return fs::canonical(git_repository_commondir(handle())); }

std::optional<std::string> Objects::config(const std::string& key) const {
  const auto snapshot = acquire(git_config_free, git_repository_config_snapshot, handle());
  const char* value = nullptr;
  if (git_config_get_string(&value, snapshot.get(), key.c_str()) < 0) {
    return std::nullopt;
  }
  return value;
}

void Objects::require_all() const {
  if (git_repository_path(handle()) == nullptr) {
    return;
  }
  const auto snapshot = acquire(git_config_free, git_repository_config_snapshot, handle());
  const std::vector<ConfigEntry> filters = settings_in(snapshot.get(), "remote", "partialclonefilter");
  if (filters.empty()) {
    return;
  }
  const std::string& key = filters.front().key;
  const std::size_t start = key.find('.') + 1;
  throw Error("the repository is a partial clone, which lacks the files of older commits",
              fmt::format("run `git config --unset {} && git fetch --refetch {}`", key,
                          key.substr(start, key.rfind('.') - start)));
}

void Objects::check_read(int status) const {
  if (status != GIT_ENOTFOUND) {
    return check(status);
  }
  const std::string fault = last_fault();
  require_all();
  throw Error("the repository is incomplete: " + fault, "run `git fetch --refetch`, and check it with `git fsck`");
}

bool Objects::has(const std::string& id) const {
  const git_oid oid = to_oid(id);
  return git_odb_exists(odb_.get(), &oid) == 1;
}

Handle<git_commit> Objects::commit(const std::string& id) const {
  const git_oid oid = to_oid(id);
  git_commit* found = nullptr;
  check_read(git_commit_lookup(&found, handle(), &oid));
  return {found, git_commit_free};
}

std::string Objects::tree_of(const std::string& commit) const {
  return to_hex(*git_commit_tree_id(this->commit(commit).get()));
}

Handle<git_tree> Objects::tree(const std::string& id) const {
  const git_oid oid = to_oid(id);
  git_tree* found = nullptr;
  check_read(git_tree_lookup(&found, handle(), &oid));
  return {found, git_tree_free};
}

std::vector<TreeEntry> Objects::entries(const std::string& tree) const {
  if (tree.empty()) {
    return {};
  }
  const auto read = this->tree(tree);
  std::vector<TreeEntry> result(git_tree_entrycount(read.get()));
  for (std::size_t i = 0; i < result.size(); ++i) {
    result[i] = to_entry(git_tree_entry_byindex(read.get(), i));
  }
  return result;
}

std::optional<TreeEntry> Objects::find(const std::string& commit, const std::string& path) const {
  TreeEntry entry{.mode = GIT_FILEMODE_TREE, .id = tree_of(commit)};
  for (const fs::path& name : fs::path(path)) {
    if (name.empty() || name == ".") {
      continue;
    }
    if (!entry.is_tree()) {
      return std::nullopt;
    }
    const auto folder = tree(entry.id);
    const git_tree_entry* found = git_tree_entry_byname(folder.get(), name.c_str());
    if (found == nullptr) {
      return std::nullopt;
    }
    entry = to_entry(found);
  }
  return entry;
}

std::string Objects::content(const std::string& id) const {
  const git_oid oid = to_oid(id);
  git_odb_object* found = nullptr;
  check_read(git_odb_read(&found, odb_.get(), &oid));
  const Handle<git_odb_object> object(found, git_odb_object_free);
  return {static_cast<const char*>(git_odb_object_data(found)), git_odb_object_size(found)};
}

std::size_t Objects::size(const std::string& id) const {
  const git_oid oid = to_oid(id);
  std::size_t bytes = 0;
  git_object_t type = GIT_OBJECT_INVALID;
  check_read(git_odb_read_header(&bytes, &type, odb_.get(), &oid));
  return bytes;
}

std::string Objects::remember(git_object_t type, std::string_view content) {
  std::string id = object_id(type, content);
  if (!has(id)) {
    // Not through git_odb_write, which may touch the user's object files.
    const git_oid oid = to_oid(id);
    check(memory_->write(memory_, &oid, content.empty() ? "" : content.data(), content.size(), type));
    remembered_.insert(id);
  }
  return id;
}

void Objects::write_remembered(const fs::path& objects_dir, const std::string& commit) const {
  const auto target = acquire(git_odb_free, git_odb_open, objects_dir.c_str());
  std::set<std::string> written;
  for (std::vector<std::string> waiting{commit}; !waiting.empty();) {
    const std::string id = std::move(waiting.back());
    waiting.pop_back();
    if (!remembered_.contains(id) || !written.insert(id).second) {
      continue;
    }
    git_oid oid = to_oid(id);
    const auto object = acquire(git_odb_object_free, git_odb_read, odb_.get(), &oid);
    if (git_odb_write(&oid, target.get(), git_odb_object_data(object.get()), git_odb_object_size(object.get()),
                      git_odb_object_type(object.get())) < 0) {
      throw site_error(last_fault(), "make room on that disk, or choose another with --work-dir");
    }
    if (git_odb_object_type(object.get()) == GIT_OBJECT_COMMIT) {
      waiting.push_back(tree_of(id));
      if (const auto made = this->commit(id); git_commit_parentcount(made.get()) > 0) {
        waiting.push_back(to_hex(*git_commit_parent_id(made.get(), 0)));
      }
    } else if (git_odb_object_type(object.get()) == GIT_OBJECT_TREE) {
      std::ranges::transform(entries(id), std::back_inserter(waiting), &TreeEntry::id);
    }
  }
}

const std::vector<fs::path>& Objects::submodule_git_dirs() {
  if (submodule_git_dirs_) {
    return *submodule_git_dirs_;
  }
  std::vector<fs::path>& found = submodule_git_dirs_.emplace();
  find_absorbed_modules(common_dir() / "modules", found);
  std::error_code absent;
  for (const fs::directory_entry& linked : fs::directory_iterator(common_dir() / "worktrees", absent)) {
    find_absorbed_modules(linked.path() / "modules", found);
  }
  if (const char* work_tree = git_repository_workdir(handle())) {
    find_embedded_modules(fs::canonical(work_tree), found);
  }
  return found;
}

Objects& Objects::submodules() {
  if (submodules_) {
    return *submodules_;
  }
  const auto all = acquire(git_odb_free, git_odb_new);
  for (const fs::path& git_dir : submodule_git_dirs()) {
    check(git_odb_add_disk_alternate(all.get(), (git_dir / "objects").c_str()));
  }
  submodules_ = std::make_unique<Objects>(acquire(git_repository_free, git_repository_wrap_odb, all.get()));
  return *submodules_;
}

void Objects::add_clone(const fs::path& folder) {
  if (!clones_.insert(folder).second) {
    return;
  }
  Objects clone(open_repository(folder));
  std::vector<fs::path> git_dirs = clone.submodule_git_dirs();
  git_dirs.push_back(clone.common_dir());
  for (const fs::path& git_dir : git_dirs) {
    check(git_odb_add_disk_alternate(submodules().odb_.get(), (git_dir / "objects").c_str()));
    submodule_git_dirs_->push_back(git_dir);
  }
}

}  // namespace cubisect::git
