#include <fmt/format.h>

#include <algorithm>

#include "flags/option_search.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/git/text_search.hpp"
#include "harness/project/flag_table.hpp"
#include "probes/metric_path.hpp"

namespace cubisect {
namespace {

/// The sets of files to try in turn: scripts count only for a program that is one.
std::vector<git::TextSearch::Predicate> file_choices(const std::vector<std::string>& globs) {
  if (!globs.empty()) {
    return {[&](std::string_view name) {
      return std::ranges::any_of(globs, [&](const std::string& glob) { return glob_matches(glob, name); });
    }};
  }
  return {[](std::string_view name) { return flags::role_of(name) == flags::FileRole::compiled; },
          [](std::string_view name) { return flags::role_of(name) == flags::FileRole::other; }};
}

std::string merge_of(const git::Repository& repository, const std::string& commit, const std::string& tip) {
  const std::vector<std::string> line = repository.graph({tip}).first_parent_line(std::nullopt, tip);
  const auto first = std::ranges::partition_point(
      line, [&](const std::string& other) { return !repository.is_ancestor(commit, other); });
  return *first == commit ? "" : *first;
}

std::string step_for_rule(const Project& project) {
  if (!project.options().benchmarks.empty()) {
    return project.options().benchmarks.front();
  }
  const bool known = project.has_recipe() && !project.recipe().benchmarks.empty();
  return known ? project.recipe().benchmarks.front().name() : "BENCHMARK";
}

}  // namespace

OptionHistory find_option(const Project& project, const std::string& option, const std::string& tip,
                          const std::vector<std::string>& file_globs) {
  const flags::OptionSpelling spelling = flags::spell_option(option);
  const git::Repository& repository = project.repository();
  const std::string commit = repository.resolve(tip);
  repository.require_all_files();
  if (repository.is_shallow()) {
    throw Error(fmt::format("this shallow clone lacks the history in which to look for {}", spelling.flag),
                "run `git fetch --unshallow`, or in GitHub Actions set `fetch-depth: 0`");
  }
  OptionHistory history{spelling.argument, spelling.name, step_for_rule(project)};
  const auto defines = [&](std::string_view source) { return flags::defines_option(source, spelling); };
  for (const auto& wanted : file_choices(file_globs)) {
    for (const git::TextChange& change : git::TextSearch(repository, defines, wanted).changes(commit)) {
      const git::CommitInfo info = repository.info(change.commit);
      history.changes.push_back({info.hash, info.date, info.subject, change.appeared, info.parents.empty(),
                                 change.files, merge_of(repository, info.hash, commit)});
    }
    if (!history.changes.empty()) {
      return history;
    }
  }
  throw Error(fmt::format("no commit up to {} has {} or \"{}\" in its source", tip, spelling.flag, spelling.name),
              "check the spelling, or name the files that define options with --files GLOB");
}

}  // namespace cubisect
