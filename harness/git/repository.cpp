#include "harness/git/repository.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <fstream>
#include <iterator>
#include <map>
#include <set>
#include <unordered_set>

#include "harness/base/error.hpp"
#include "harness/git/objects.hpp"
#include "harness/git/text_search.hpp"
#include "harness/git/trees.hpp"

namespace cubisect::git {
namespace {

namespace fs = std::filesystem;

constexpr const char* unshallow = "run `git fetch --unshallow`, or in GitHub Actions set `fetch-depth: 0`";

std::vector<std::string> parents_of(const git_commit* commit) {
  std::vector<std::string> parents;
  parents.reserve(git_commit_parentcount(commit));
  for (unsigned i = 0; i < git_commit_parentcount(commit); ++i) {
    parents.push_back(to_hex(*git_commit_parent_id(commit, i)));
  }
  return parents;
}

/// Our own walk, since libgit2's goes by dates, and before 1.7 fails at a shallow clone's cut.
/// `has_parent` says which parents are to be had.
template <typename Predicate>
void grow(CommitGraph& graph, const Objects& objects, std::vector<std::string> waiting, Predicate has_parent) {
  std::vector<CommitGraph::GraphNode> nodes;
  std::unordered_set<std::string> seen;
  while (!waiting.empty()) {
    std::string commit = std::move(waiting.back());
    waiting.pop_back();
    if (graph.contains(commit) || !seen.insert(commit).second) {
      continue;
    }
    std::vector<std::string> parents = parents_of(objects.commit(commit).get());
    std::erase_if(parents, [&](const std::string& parent) { return !has_parent(commit, parent); });
    waiting.insert(waiting.end(), parents.begin(), parents.end());
    nodes.push_back({std::move(commit), std::move(parents)});
  }
  if (!nodes.empty()) {
    graph.add(nodes);
  }
}

std::optional<std::string> peel_to_commit(const git_object* object) {
  git_object* peeled = nullptr;
  if (git_object_peel(&peeled, object, GIT_OBJECT_COMMIT) < 0) {
    return std::nullopt;
  }
  return to_hex(*git_object_id(Handle<git_object>(peeled, git_object_free).get()));
}

struct Located {
  const Objects* store;
  TreeEntry entry;
};

/// Goes on into submodules, where a local copy has their commit.
std::optional<Located> locate(const Objects& store, Objects& top, const std::string& commit, const std::string& path) {
  if (auto entry = store.find(commit, path)) {
    return Located{&store, std::move(*entry)};
  }
  for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    const auto above = store.find(commit, path.substr(0, slash));
    if (!above) {
      break;
    }
    if (above->is_submodule() && top.submodules().has(above->id)) {
      return locate(top.submodules(), top, above->id, path.substr(slash + 1));
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> to_web_url(std::string url) {
  const bool is_web = url.starts_with("http://") || url.starts_with("https://");
  const std::string scheme = url.starts_with("http://") ? "http://" : "https://";
  if (const std::size_t end = url.find("://"); end != std::string::npos) {
    url.erase(0, end + 3);
  } else if (const std::size_t colon = url.find(':'); colon < url.find('/')) {
    url[colon] = '/';  // As in git@host:team/project.
  } else {
    return std::nullopt;
  }
  if (url.starts_with('/')) {
    return std::nullopt;
  }
  url.erase(0, url.rfind('@') + 1);
  const std::size_t slash = url.find('/');
  if (slash == 0 || slash == std::string::npos) {
    return std::nullopt;
  }
  if (const std::size_t port = url.find(':'); !is_web && port < slash) {
    url.erase(port, slash - port);
  }
  url = url.substr(0, url.find_first_of("?#"));
  if (url.ends_with('/')) {
    url.pop_back();
  }
  if (url.ends_with(".git")) {
    url.resize(url.size() - 4);
  }
  return scheme + url;
}

struct Repository::OpenRepository {
  explicit OpenRepository(Handle<git_repository> opened) : objects(std::move(opened)) {
    // git_repository_is_shallow is wrong in a linked worktree.
    std::ifstream list(objects.common_dir() / "shallow");
    cuts.insert(std::istream_iterator<std::string>(list), {});
  }

  Objects objects;
  std::set<std::string> cuts;  ///< The commits whose parents a shallow clone lacks.
  CommitGraph graph;
  std::optional<std::string> worktree;
  std::map<std::vector<std::string>, PartialHasher> hashers;
};

Repository::Repository(const fs::path& folder) : state_(std::make_unique<OpenRepository>(open_repository(folder))) {}
Repository::Repository(std::unique_ptr<OpenRepository> state) : state_(std::move(state)) {}
Repository::Repository(Repository&&) noexcept = default;
Repository& Repository::operator=(Repository&&) noexcept = default;
Repository::~Repository() = default;

Objects& Repository::objects() const { return state_->objects; }

fs::path Repository::root() const {
  const char* work_tree = git_repository_workdir(objects().handle());
  return work_tree != nullptr ? fs::canonical(work_tree) : objects().common_dir();
}

std::string Repository::name() const {
  const fs::path common = objects().common_dir();
  if (common.filename() == ".git") {
    return common.parent_path().filename();
  }
  return common.extension() == ".git" ? common.stem() : root().filename();
}

bool Repository::is_shallow() const { return !state_->cuts.empty(); }

void Repository::require_all_files() const { objects().require_all(); }

std::optional<std::string> Repository::try_resolve(const std::string& revision) const {
  const std::size_t name_end = std::min(revision.find_first_of("~^"), revision.size());
  std::string name = revision.substr(0, name_end);
  if (name == worktree_revision) {
    if (!try_resolve("HEAD")) {
      return std::nullopt;
    }
    if (!state_->worktree) {
      state_->worktree = commit_working_tree(objects());
    }
    name = *state_->worktree;
  } else if (name == "@") {
    name = "HEAD";
  }
  git_object* found = nullptr;
  const int status = git_revparse_single(&found, objects().handle(), (name + revision.substr(name_end)).c_str());
  // libgit2 also calls a hash of under four digits ambiguous.
  if (status == GIT_EAMBIGUOUS && name.size() >= GIT_OID_MINPREFIXLEN) {
    throw Error(fmt::format("revision \"{}\" is ambiguous", revision), "give more digits of the hash");
  }
  if (status < 0) {
    // Like `git switch`, take a branch that only origin has.
    const bool may_be_branch = !name.empty() && name != "HEAD" && !name.starts_with("refs/");
    return may_be_branch ? try_resolve("refs/remotes/origin/" + revision) : std::nullopt;
  }
  return peel_to_commit(Handle<git_object>(found, git_object_free).get());
}

std::string Repository::resolve(const std::string& revision) const {
  if (auto commit = try_resolve(revision)) {
    return *commit;
  }
  if (is_shallow()) {
    throw Error(fmt::format("unknown revision \"{}\": this shallow clone does not have it", revision), unshallow);
  }
  throw Error(fmt::format("unknown revision \"{}\": no commit of {} goes by it", revision, root().string()),
              git_repository_is_empty(objects().handle()) == 1
                  ? "the repository has no commits yet; make one"
                  : "see `git log --oneline --all` for what there is, or run `git fetch`");
}

bool Repository::is_worktree(const std::string& commit) const { return state_->worktree == commit; }

RevisionRange Repository::range(const std::string& text) const {
  const std::size_t dots = text.find("..");
  if (dots == std::string::npos) {
    const std::string commit = resolve(text);
    return {.tip = commit, .commits = {commit}};
  }
  const bool from_merge_base = text.compare(dots, 3, "...") == 0;
  const auto or_head = [](const std::string& end) { return end.empty() ? "HEAD" : end; };
  const std::string left = or_head(text.substr(0, dots));
  const std::string right = or_head(text.substr(dots + (from_merge_base ? 3 : 2)));
  const std::string start = resolve(left);
  const std::string tip = resolve(right);
  if (start == tip) {
    throw Error(fmt::format("range {} is empty: both ends are {:.8}", text, tip),
                fmt::format("A..B leaves A out; for that one commit, name just {}", right));
  }
  if (!is_ancestor(start, tip) && graph({}).is_ancestor(tip, start)) {
    throw Error(fmt::format("range {} is reversed: {} is an ancestor of {}", text, right, left),
                fmt::format("put the older commit first: {}..{}", right, left));
  }
  const std::string base = from_merge_base ? merge_base(start, tip) : start;
  return {base, tip, graph({}).first_parent_line(base, tip)};
}

std::vector<std::string> Repository::all_commits(const std::string& text) const {
  const RevisionRange ends = range(text);
  return ends.base ? graph({}).all_commits(ends.base, ends.tip) : ends.commits;
}

const CommitGraph& Repository::graph(const std::vector<std::string>& tips) const {
  grow(state_->graph, objects(), tips,
       [&](const std::string& commit, const std::string&) { return !state_->cuts.contains(commit); });
  return state_->graph;
}

bool Repository::is_ancestor(const std::string& ancestor, const std::string& descendant) const {
  const CommitGraph& known = state_->graph;
  if (!known.contains(ancestor) || !known.contains(descendant)) {
    graph({ancestor, descendant});
  }
  if (known.is_ancestor(ancestor, descendant)) {
    return true;
  }
  for (const std::string& cut : state_->cuts) {
    if (known.contains(cut) && known.is_ancestor(cut, descendant) && !known.is_ancestor(cut, ancestor) &&
        !known.is_ancestor(descendant, ancestor)) {
      throw Error(fmt::format("this shallow clone cannot tell whether {:.8} descends from {:.8}: its history "
                              "is cut at {:.8}",
                              descendant, ancestor, cut),
                  unshallow);
    }
  }
  return false;
}

std::string Repository::merge_base(const std::string& one, const std::string& other) const {
  if (auto base = graph({one, other}).merge_base(one, other)) {
    return *base;
  }
  throw Error(fmt::format("{:.8} and {:.8} have no common ancestor{}", one, other,
                          is_shallow() ? " in this shallow clone" : ""),
              is_shallow() ? unshallow : "name two commits of one history");
}

CommitInfo Repository::info(const std::string& commit) const {
  const auto read = objects().commit(commit);
  const std::time_t time = git_commit_time(read.get());
  std::tm utc{};
  gmtime_r(&time, &utc);
  std::array<char, 32> date{};
  std::strftime(date.data(), date.size(), "%FT%TZ", &utc);
  return {.hash = commit,
          .parents = state_->cuts.contains(commit) ? std::vector<std::string>{} : parents_of(read.get()),
          .time = time,
          .date = date.data(),
          .subject = git_commit_summary(read.get()),
          .message = git_commit_message(read.get())};
}

std::vector<Tag> Repository::tags() const {
  const auto names =
      acquire(git_reference_iterator_free, git_reference_iterator_glob_new, objects().handle(), "refs/tags/*");
  std::vector<Tag> tags;
  for (const char* name = nullptr; git_reference_next_name(&name, names.get()) == 0;) {
    if (auto commit = try_resolve(name)) {
      tags.push_back({std::string(name).substr(sizeof "refs/tags"), *commit});
    }
  }
  std::ranges::sort(tags, {}, &Tag::name);
  return tags;
}

std::optional<std::string> Repository::web_url() const {
  const auto remote = objects().config("branch." + branch_named("HEAD").value_or("HEAD") + ".remote");
  const auto url = objects().config("remote." + remote.value_or("origin") + ".url");
  return url ? to_web_url(*url) : std::nullopt;
}

bool Repository::file_exists(const std::string& commit, const std::string& path) const {
  return locate(objects(), objects(), commit, path).has_value();
}

std::optional<std::string> Repository::submodule_at(const std::string& commit, const std::string& path) const {
  const auto found = locate(objects(), objects(), commit, path);
  return found && found->entry.is_submodule() ? std::optional(found->entry.id) : std::nullopt;
}

std::optional<std::string> Repository::file_text(const std::string& commit, const std::string& path) const {
  const auto found = locate(objects(), objects(), commit, path);
  if (!found || !found->entry.is_blob()) {
    return std::nullopt;
  }
  return found->store->content(found->entry.id);
}

std::vector<std::string> Repository::changed_files(const std::string& before, const std::string& after) const {
  std::vector<std::string> paths;
  for (Difference& difference : compare_trees(objects(), objects().tree_of(before), objects().tree_of(after))) {
    paths.push_back(std::move(difference.path));
  }
  return paths;
}

std::string Repository::patch_id(const std::string& before, const std::string& after) const {
  git_diff_options options = GIT_DIFF_OPTIONS_INIT;
  options.context_lines = 0;  // A rebase may have changed what stands around it.
  const auto diff =
      acquire(git_diff_free, git_diff_tree_to_tree, objects().handle(), objects().tree(objects().tree_of(before)).get(),
              objects().tree(objects().tree_of(after)).get(), &options);
  git_oid id{};
  check(git_diff_patchid(&id, diff.get(), nullptr));
  return git_diff_num_deltas(diff.get()) == 0 ? "" : to_hex(id);
}

std::vector<std::string> Repository::files_mentioning(const std::string& commit, const std::string& word) const {
  return TextSearch(*this, [&](std::string_view text) { return mentions_word(text, word); }).files(commit);
}

std::vector<SubmoduleBump> Repository::submodule_bumps(const std::string& before, const std::string& after) const {
  std::vector<SubmoduleBump> bumps;
  for (const Difference& changed : compare_trees(objects(), objects().tree_of(before), objects().tree_of(after))) {
    if (!changed.before.is_submodule() || !changed.after.is_submodule()) {
      continue;
    }
    SubmoduleBump& bump = bumps.emplace_back(SubmoduleBump{changed.path, changed.before.id, changed.after.id});
    const Objects& modules = objects().submodules();
    if (!modules.has(bump.before) || !modules.has(bump.after)) {
      continue;
    }
    CommitGraph inner;
    grow(inner, modules, {bump.before, bump.after},
         [&](const std::string&, const std::string& parent) { return modules.has(parent); });
    if (inner.merge_base(bump.before, bump.after)) {
      bump.commits = inner.all_commits(bump.before, bump.after).size();
    }
  }
  return bumps;
}

std::optional<Repository> Repository::submodule_with(const std::string& one, const std::string& other) const {
  for (const fs::path& git_dir : objects().submodule_git_dirs()) {
    // As a bare one, since its working tree is gone wherever the checkout lacks that submodule.
    if (git_repository* opened = nullptr; git_repository_open_bare(&opened, git_dir.c_str()) == 0) {
      Repository copy(std::make_unique<OpenRepository>(Handle<git_repository>(opened, git_repository_free)));
      if (copy.objects().has(one) && copy.objects().has(other)) {
        return copy;
      }
    }
  }
  return std::nullopt;
}

std::string Repository::content_key(const std::string& commit, const std::vector<std::string>& paths) const {
  std::string tree = objects().tree_of(commit);
  if (paths.empty()) {
    return tree;
  }
  const std::string partial = state_->hashers.try_emplace(paths, objects(), paths).first->second.hash(tree);
  return partial.empty() ? tree : partial;
}

}  // namespace cubisect::git
