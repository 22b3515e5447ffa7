#include "harness/investigate/git_ancestry.hpp"

#include <algorithm>
#include <functional>
#include <string_view>

namespace cubisect::investigate {
namespace {

/// As git, GitHub and GitLab write it.
std::vector<std::string> reverted_hashes(std::string_view message) {
  std::vector<std::string> hashes;
  for (const std::string_view phrase : {"This reverts commit ", "This reverts merge commit "}) {
    for (auto at = message.find(phrase); at != std::string_view::npos; at = message.find(phrase, at + 1)) {
      const std::string_view rest = message.substr(at + phrase.size());
      if (const auto hash = rest.substr(0, rest.find_first_not_of("0123456789abcdef")); hash.size() >= 7) {
        hashes.emplace_back(hash);
      }
    }
  }
  return hashes;
}

std::vector<std::string> brought_by(const git::Repository& repository, const std::string& commit) {
  const git::CommitGraph& graph = repository.graph({commit});
  const auto parents = graph.parents(commit);
  return parents.size() > 1 ? graph.all_commits(parents.front(), commit) : std::vector{commit};
}

std::vector<std::string> reverted_by(const git::Repository& repository, const std::string& commit) {
  std::vector<std::string> reverted;
  // A revert often arrives inside a merged branch.
  for (const std::string& one : brought_by(repository, commit)) {
    for (const std::string& hash : reverted_hashes(repository.info(one).message)) {
      if (auto resolved = repository.try_resolve(hash)) {
        reverted.push_back(std::move(*resolved));
      }
    }
  }
  return reverted;
}

bool has_inverse_patch(const git::Repository& repository, const std::string& later, const std::string& earlier) {
  const git::CommitGraph& graph = repository.graph({later, earlier});
  if (graph.parents(later).empty() || graph.parents(earlier).empty()) {
    return false;
  }
  const std::string id = repository.patch_id(graph.parents(later).front(), later);
  return !id.empty() && id == repository.patch_id(earlier, graph.parents(earlier).front());
}

}  // namespace

std::vector<std::string> GitAncestry::parents(const std::string& commit) const {
  return repository().graph({commit}).parents(commit);
}

std::vector<std::string> GitAncestry::first_parent_line(const std::string& base, const std::string& tip) const {
  return repository().graph({base, tip}).first_parent_line(base, tip);
}

std::optional<std::string> GitAncestry::merge_base(const std::string& one, const std::string& other) const {
  return repository().graph({one, other}).merge_base(one, other);
}

search::CommitKeys node_facts(const Subject& subject) {
  return {.skipped = subject.build.plan.skip.has_value(),
          .content = joined_key({subject.build.content_key, subject.measurement.key}),
          .workload = subject.build.plan.workload};
}

search::CommitKeys GitAncestry::facts(const std::string& commit) const {
  if (side_of_) {
    return node_facts(experiment_.subject(target_, side_of_(commit)));
  }
  const Subject subject = experiment_.subject(target_, {commit});
  return {.skipped = subject.build.plan.skip.has_value(),
          .content = subject.build.content_key,
          .plan = subject.measurement.key,
          .workload = subject.build.plan.workload};
}

std::vector<std::string> GitAncestry::reverts(const std::string& commit) const {
  return reverted_by(repository(), commit);
}

std::size_t GitAncestry::touched(const std::string& commit) const {
  const auto [known, is_new] = touched_.try_emplace(commit);
  if (const auto all = is_new ? parents(commit) : std::vector<std::string>(); !all.empty()) {
    std::string paths;
    for (const std::string& path : repository().changed_files(all.front(), commit)) {
      paths += path + '\n';
    }
    known->second = std::hash<std::string>{}(paths);
  }
  return known->second;
}

bool GitAncestry::is_inverse(const std::string& later, const std::string& earlier) const {
  // A search asks this of every commit in its range, and paths cost far less than patches.
  return touched(later) == touched(earlier) && has_inverse_patch(repository(), later, earlier);
}

bool undoes(const git::Repository& repository, const std::string& later, const std::string& earlier) {
  const std::vector<std::string> named = reverted_by(repository, later);
  const std::vector<std::string> brought = brought_by(repository, earlier);
  return std::ranges::find_first_of(named, brought) != named.end() || has_inverse_patch(repository, later, earlier);
}

}  // namespace cubisect::investigate
