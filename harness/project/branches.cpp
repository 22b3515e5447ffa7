#include "harness/project/branches.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/base/suggest.hpp"

namespace cubisect {
namespace {

constexpr const char* detached = "HEAD";

/// The branches of a repository, and the lines of a database.
class KnownBranches {
 public:
  KnownBranches(const git::Repository& repository, const db::Store& store)
      : repository_(repository), store_(store), tips_(repository.branches()), lines_(db::read_lines(store)) {}

  /// The repository's default branch; empty if it has none.
  [[nodiscard]] std::string trunk() const {
    if (const auto named = repository_.branch_named("refs/remotes/origin/HEAD")) {
      return *named;
    }
    for (const char* name : {"main", "master", "trunk", "develop"}) {
      if (tips_.contains(name)) {
        return name;
      }
    }
    return "";
  }

  [[nodiscard]] bool has_line(const std::string& branch) const {
    return std::ranges::count(lines_, branch, &db::StoredLine::branch) > 0;
  }

  /// Whether the repository has this branch, with the commit among its first parents.
  [[nodiscard]] bool holds(const std::string& branch, const std::string& commit) const {
    const auto [first, last] = tips_.equal_range(branch);
    return std::any_of(first, last, [&](const auto& tip) { return leads_to(commit, tip.second); });
  }

  /// A commit is often on many branches. The main line comes first, so that old commits make no new lines.
  [[nodiscard]] std::string holding(const std::string& commit) const {
    std::vector<std::string> likely{lines_.empty() ? "" : lines_.front().branch, trunk(),
                                    repository_.branch_named("HEAD").value_or("")};
    std::ranges::transform(lines_, std::back_inserter(likely), &db::StoredLine::branch);
    std::ranges::transform(tips_, std::back_inserter(likely), [](const auto& tip) { return tip.first; });
    // A line of detached commits must not outrank the branch that has since taken them in.
    std::erase_if(likely, [](const std::string& branch) { return branch.empty() || branch == detached; });
    const auto found = std::ranges::find_if(likely, [&](const std::string& branch) {
      return db::line_holds(store_, branch, commit) || holds(branch, commit);
    });
    return found == likely.end() ? detached : *found;
  }

  /// Whose is the line without a name, as imported or from an earlier release? `tip` is what is being measured.
  [[nodiscard]] std::optional<std::string> owner_of_unnamed(const BranchTip& tip) const {
    const auto line = std::ranges::find(lines_, "", &db::StoredLine::branch);
    if (line == lines_.end()) {
      return std::nullopt;
    }
    if (repository_.try_resolve(line->tip) && !holds(trunk(), line->tip)) {
      std::string owner = leads_to(line->tip, tip.commit) ? tip.branch : holding(line->tip);
      if (owner != detached || owner == tip.branch) {
        return owner;
      }
    }
    return trunk().empty() ? tip.branch : trunk();
  }

  /// The name under which the database has this branch's line, or would have it.
  [[nodiscard]] std::string line_of(const BranchTip& tip) const {
    return !has_line(tip.branch) && owner_of_unnamed(tip) == tip.branch ? "" : tip.branch;
  }

  /// Whether the branch has gone on from this commit. Then nothing after it was pushed away.
  [[nodiscard]] bool is_behind(const BranchTip& tip) const {
    const auto [first, last] = tips_.equal_range(tip.branch);
    if (const auto pushed = repository_.try_resolve("refs/remotes/origin/" + tip.branch);
        pushed && leads_to(tip.commit, *pushed)) {
      return pushed != tip.commit;
    }
    return holds(tip.branch, tip.commit) &&
           std::none_of(first, last, [&](const auto& one) { return one.second == tip.commit; });
  }

  /// Whether this is the main line's branch, and has been moved away from the line's last commit.
  [[nodiscard]] bool was_rewritten(const BranchTip& tip) const {
    return !lines_.empty() && lines_.front().branch == tip.branch && holds(tip.branch, tip.commit) &&
           repository_.try_resolve(lines_.front().tip) && !holds(tip.branch, lines_.front().tip);
  }

 private:
  [[nodiscard]] bool leads_to(const std::string& commit, const std::string& tip) const {
    const git::CommitGraph& graph = repository_.graph({commit, tip});
    if (commit == tip || !graph.is_ancestor(commit, tip)) {
      return commit == tip;
    }
    return graph.parents(graph.first_parent_line(commit, tip).front()).front() == commit;
  }

  const git::Repository& repository_;
  const db::Store& store_;
  std::multimap<std::string, std::string> tips_;
  std::vector<db::StoredLine> lines_;
};

}  // namespace

BranchTip follow_revision(const Project& project, db::Store& store, const std::string& revision,
                          const std::string& commit) {
  const git::Repository& repository = project.repository();
  const KnownBranches known(repository, store);
  const std::size_t dots = revision.rfind("..");
  const auto named = repository.branch_named(dots == std::string::npos ? revision : revision.substr(dots + 2));
  BranchTip tip{.commit = repository.is_worktree(commit) ? repository.resolve("HEAD") : commit};
  tip.branch = named ? *named : known.holding(tip.commit);
  store.follow(known.line_of(tip));
  return tip;
}

void extend_line(const Project& project, db::Store& store, const BranchTip& tip, db::LineEnd end) {
  const auto commits = project.repository().graph({tip.commit}).first_parent_line(std::nullopt, tip.commit);
  const KnownBranches known(project.repository(), store);
  const auto owner = known.owner_of_unnamed(tip);
  if (end == db::LineEnd::tip ? known.is_behind(tip) : known.was_rewritten(tip)) {
    end = db::LineEnd::anywhere;
  }
  store.atomically([&] {
    if (owner) {
      db::name_line(store, *owner, *owner == known.trunk());
    }
    store.follow(tip.branch);
    db::set_line(store, commits, end, tip.branch == known.trunk());
  });
}

void follow_branch(const Project& project, db::Store& store, const std::string& named) {
  std::vector<std::string> names;
  std::ranges::transform(db::read_lines(store), std::back_inserter(names), &db::StoredLine::branch);
  const std::string revision = named.empty() ? "HEAD" : named;
  const bool is_stored = !named.empty() && std::ranges::count(names, named) > 0;
  if (is_stored) {
    store.follow(named);
    return;
  }
  if (const auto commit = project.has_repository() && (names.size() > 1 || !named.empty())
                              ? project.repository().try_resolve(revision)
                              : std::nullopt) {
    const BranchTip tip = follow_revision(project, store, revision, *commit);
    const bool is_own = tip.branch != detached || db::line_holds(store, detached, *commit);
    if (is_own && std::ranges::count(names, store.branch()) > 0) {
      return;
    }
  }
  store.follow(std::nullopt);
  if (!named.empty()) {
    std::erase(names, "");
    throw Error(fmt::format("the database has no results of the branch \"{}\"", named),
                names.empty() ? "sweep it first, or leave out --branch" : suggest(named, names));
  }
}

}  // namespace cubisect
