#include "harness/git/trees.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace cubisect::git {
namespace {

void compare(const Objects& objects, const std::string& before, const std::string& after, const std::string& prefix,
             std::vector<Difference>& found) {
  if (before == after) {
    return;
  }
  std::map<std::string, std::pair<Entry, Entry>> sides;
  for (const Entry& entry : objects.entries(before)) {
    sides[entry.name].first = entry;
  }
  for (const Entry& entry : objects.entries(after)) {
    sides[entry.name].second = entry;
  }
  const auto tree = [](const Entry& entry) { return entry.is_tree() ? entry.id : ""; };
  const auto leaf = [](const Entry& entry) { return entry.is_tree() ? Entry{} : entry; };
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
    known->second = filter_.takes(path) ? Share::whole : Share::part;
  }
  return known->second;
}

const std::string& PartialHasher::hash(const std::string& tree, const std::string& prefix) {
  const std::string key = tree + prefix;
  if (const auto known = hashes_.find(key); known != hashes_.end()) {
    return known->second;
  }
  std::string listing;
  for (const Entry& entry : objects_.entries(tree)) {
    const std::string path = prefix + entry.name;
    const Share share = share_of(path);
    if (share == Share::nothing || (share == Share::part && entry.is_blob())) {
      continue;
    }
    // A submodule counts whole as soon as a glob reaches into it.
    const std::string& id = share == Share::part && entry.is_tree() ? hash(entry.id, path + "/") : entry.id;
    if (!id.empty()) {
      listing += fmt::format("{:o} {} {}{}", static_cast<int>(entry.mode), id, entry.name, '\0');
    }
  }
  return hashes_[key] = listing.empty() ? "" : object_id(GIT_OBJECT_BLOB, listing);
}

}  // namespace cubisect::git
