#include "harness/git/trees.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <map>

namespace cubisect::git {
namespace {

void compare(const Objects& objects, const std::string& before, const std::string& after, const std::string& prefix,
             std::vector<Difference>& found) {
  if (before == after) {
    return;
  }
  std::map<std::string, std::pair<TreeEntry, TreeEntry>> sides;
  for (const TreeEntry& entry : objects.entries(before)) {
    sides[entry.name].first = entry;
  }
  for (const TreeEntry& entry : objects.entries(after)) {
    sides[entry.name].second = entry;
  }
  const auto tree = [](const TreeEntry& entry) { return entry.is_tree() ? entry.id : ""; };
  const auto leaf = [](const TreeEntry& entry) { return entry.is_tree() ? TreeEntry{} : entry; };
  for (const auto& [name, pair] : sides) {
    if (pair.first == pair.second) {
      continue;
    }
    if (leaf(pair.first) != leaf(pair.second)) {
      found.push_back({prefix + name, leaf(pair.first), leaf(pair.second)});
    }
    compare(objects, tree(pair.first), tree(pair.second), prefix + name + "/", found);
  }
}

}  // namespace

std::vector<Difference> compare_trees(const Objects& objects, const std::string& before, const std::string& after) {
  std::vector<Difference> found;
  compare(objects, before, after, "", found);
  std::ranges::sort(found, {}, &Difference::path);
  return found;
}

PartialHasher::Share PartialHasher::share_of(const std::string& path) {
  const auto [known, is_new] = shares_.try_emplace(path, Share::nothing);
  if (is_new && filter_.may_take_below(path)) {
    known->second = filter_.takes_all(path) ? Share::whole : filter_.takes(path) ? Share::most : Share::part;
  }
  return known->second;
}

std::string PartialHasher::hash(const std::string& tree, const std::string& prefix) {
  const auto folder = objects_.tree(tree);
  std::string listing;
  for (std::size_t i = 0; i < git_tree_entrycount(folder.get()); ++i) {
    const git_tree_entry* entry = git_tree_entry_byindex(folder.get(), i);
    const std::string path = prefix + git_tree_entry_name(entry);
    const Share share = share_of(path);
    if (share == Share::nothing || (share == Share::part && git_tree_entry_type(entry) == GIT_OBJECT_BLOB)) {
      continue;
    }
    // A submodule counts whole as soon as a glob reaches into it.
    std::string id = to_hex(*git_tree_entry_id(entry));
    if (share != Share::whole && git_tree_entry_type(entry) == GIT_OBJECT_TREE) {
      const std::string below = path + '/';
      const std::string key = id + below;
      const auto known = hashes_.find(key);
      id = known != hashes_.end() ? known->second : hashes_.emplace(key, hash(id, below)).first->second;
    }
    if (!id.empty()) {
      listing += fmt::format("{:o} {} {}{}", static_cast<int>(git_tree_entry_filemode(entry)), id, path, '\0');
    }
  }
  if (listing.empty()) {
    return listing;
  }
  const XXH128_hash_t sum = XXH3_128bits(listing.data(), listing.size());
  return fmt::format("{:016x}{:016x}", sum.high64, sum.low64);
}

TreeReader::TreeReader(const Objects& objects, const std::string& commit)
    : objects_(objects), entries_{{"", {.mode = GIT_FILEMODE_TREE, .id = objects.tree_of(commit)}}} {}

TreeReader::TreeReader(Objects& objects, const std::string& commit, const std::vector<Mount>& mounts)
    : TreeReader(objects, commit) {
  modules_ = &objects.submodules();
  for (const Mount& mount : mounts) {
    entries_[mount.path] = {.mode = GIT_FILEMODE_COMMIT, .id = mount.commit};
  }
}

std::vector<TreeEntry> TreeReader::entries_of(const TreeEntry& folder) const {
  if (folder.is_tree()) {
    return (modules_ != nullptr && !objects_.has(folder.id) ? *modules_ : objects_).entries(folder.id);
  }
  const bool is_open = folder.is_submodule() && modules_ != nullptr && modules_->has(folder.id);
  return is_open ? modules_->entries(modules_->tree_of(folder.id)) : std::vector<TreeEntry>();
}

const TreeEntry& TreeReader::find(const std::string& path) {
  if (const auto known = entries_.find(path); known != entries_.end()) {
    return known->second;
  }
  const std::string prefix = path.substr(0, path.rfind('/') + 1);
  const TreeEntry& above = find(prefix.substr(0, prefix.empty() ? 0 : prefix.size() - 1));
  if (above.mode == GIT_FILEMODE_LINK || (above.is_submodule() && (modules_ == nullptr || !modules_->has(above.id)))) {
    return above;
  }
  if (read_.insert(prefix).second) {
    for (const TreeEntry& entry : entries_of(above)) {
      entries_[prefix + entry.name] = entry;
    }
  }
  return entries_[path];
}

std::string TreeReader::kind_of(const std::string& path) {
  const TreeEntry& entry = find(path);
  const bool leads_on = entry.mode == GIT_FILEMODE_LINK || entry.is_submodule();
  return entry.id.empty() ? "" : fmt::format("{:o} {}", static_cast<int>(entry.mode), leads_on ? entry.id : "");
}

std::string TreeReader::content_of(const std::string& path) {
  return kind_of(path) + (find(path).is_blob() ? find(path).id : "");
}

std::string TreeReader::names_in(const std::string& path) {
  std::string names = kind_of(path);
  for (const TreeEntry& entry : entries_of(find(path))) {
    names += entry.name + '/';
  }
  return names;
}

std::string edit_tree(Objects& store, const std::string& tree, const TreeEdits& edits, bool is_root) {
  // Keyed in git's order, in which a folder's name ends in a slash.
  std::map<std::string, TreeEntry> entries;
  for (const TreeEntry& entry : store.entries(tree)) {
    entries[entry.name + (entry.is_tree() ? "/" : "")] = entry;
  }
  std::map<std::string, TreeEdits> below;
  for (const auto& [path, entry] : edits) {
    if (const std::size_t slash = path.find('/'); slash != std::string::npos) {
      below[path.substr(0, slash)][path.substr(slash + 1)] = entry;
    } else {
      entries[path] = {path, entry.mode, entry.id};
    }
  }
  for (const auto& [name, inner] : below) {
    TreeEntry& folder = entries[name + "/"];
    folder = {name, GIT_FILEMODE_TREE, edit_tree(store, folder.id, inner, false)};
  }
  std::string content;
  for (const auto& [key, entry] : entries) {
    if (entry.id.empty()) {
      continue;
    }
    const git_oid id = to_oid(entry.id);
    content += fmt::format("{:o} {}{}", static_cast<int>(entry.mode), entry.name, '\0');
    content.append(std::begin(id.id), std::end(id.id));
  }
  return content.empty() && !is_root ? "" : store.remember(GIT_OBJECT_TREE, content);
}

std::string commit_on(Objects& store, const std::string& parent, const std::string& tree, const char* subject) {
  const std::string signature = fmt::format("cubisect <> {} +0000", git_commit_time(store.commit(parent).get()));
  return store.remember(GIT_OBJECT_COMMIT, fmt::format("tree {}\nparent {}\nauthor {}\ncommitter {}\n\n{}\n", tree,
                                                       parent, signature, signature, subject));
}

}  // namespace cubisect::git
