#include "harness/results/rewrites.hpp"

#include <algorithm>
#include <set>

#include "db/lines.hpp"
#include "harness/search/clearing.hpp"

namespace cubisect::results {
namespace {

/// Beyond so many commits, a change must be located before their patches are worth working out.
constexpr std::size_t most_patches = 300;

bool has_both_ends(const Project& project, const Finding& finding) {
  return project.has_repository() && project.repository().try_resolve(finding.base) &&
         project.repository().try_resolve(finding.commit.hash);
}

}  // namespace

std::string patch_id_of(const Project& project, const Finding& finding) {
  return finding.spans_commits() || !has_both_ends(project, finding)
             ? ""
             : project.repository().patch_id(finding.base, finding.commit.hash);
}

bool carry_over(const Project& project, const db::Store& store, const std::vector<Finding>& stored, double threshold,
                Finding& finding) {
  std::vector<Finding> earlier;
  std::ranges::copy_if(stored, std::back_inserter(earlier), [&](const Finding& one) {
    return !one.position && one.commit.hash != finding.commit.hash && one.moves_like(finding.metrics) &&
           (one.state == State::accepted || (one.state == State::confirmed && one.raised));
  });
  if (earlier.empty() || !has_both_ends(project, finding)) {
    return false;
  }
  const git::Repository& repository = project.repository();
  const git::CommitGraph& graph = repository.graph({finding.base, finding.commit.hash});
  const std::vector<std::string> commits = graph.all_commits(finding.base, finding.commit.hash);
  std::set<std::string> known(commits.begin(), commits.end());
  for (const std::string& commit : commits) {
    if (const auto parents = graph.parents(commit); !parents.empty() && commits.size() <= most_patches) {
      known.insert(repository.patch_id(parents.front(), commit));
    }
  }
  known.erase("");
  std::erase_if(earlier, [&](const Finding& one) {
    return !known.contains(one.commit.hash) &&
           !known.contains(one.patch_id.empty() ? patch_id_of(project, one) : one.patch_id);
  });
  if (earlier.empty() || !search::is_old_news(finding, earlier, threshold, commits.size() == 1)) {
    return false;
  }
  finding.raised = true;
  if (std::ranges::count(earlier, State::accepted, &Finding::state) == std::ssize(earlier)) {
    finding.state = State::accepted;
    finding.note = earlier.front().note;
  }
  if (finding.id.empty() && !db::is_on_a_line(store, earlier.front().commit.hash)) {
    finding.id = earlier.front().id;
  }
  finding.patch_id = patch_id_of(project, finding);
  return true;
}

}  // namespace cubisect::results
