#include "harness/experiment/shared_builds.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "harness/base/digest.hpp"
#include "harness/git/trees.hpp"

namespace cubisect {
namespace {

using process::FileUse;

// A line of a list is one of these letters and a path.
constexpr char by_content = 'r';
constexpr char by_names = 'd';
constexpr char by_presence = 's';

std::string tests_fact(const std::string& content_key, const std::string& build_key) {
  return fmt::format("sharing {} {}", content_key, build_key);
}

std::string list_fact(const std::string& files) { return "files " + files; }

}  // namespace

std::vector<SharedBuilds::SharingTest>& SharedBuilds::tests_of(const std::string& content_key,
                                                               const std::string& build_key) {
  const auto [known, is_new] = tests_.try_emplace(tests_fact(content_key, build_key));
  if (is_new) {
    std::istringstream words(db::find_fact(store_, known->first).value_or(""));
    for (SharingTest test; words >> test.plan_key >> test.files >> test.state;) {
      known->second.push_back(test);
    }
  }
  return known->second;
}

const std::vector<std::string>& SharedBuilds::list(const std::string& files) {
  const auto [known, is_new] = lists_.try_emplace(files);
  if (is_new) {
    std::istringstream lines(db::find_fact(store_, list_fact(files)).value_or(""));
    for (std::string line; std::getline(lines, line);) {
      known->second.push_back(line);
    }
  }
  return known->second;
}

const std::string& SharedBuilds::state(const std::string& commit, const std::string& files) {
  const auto [known, is_new] = states_.try_emplace({commit, files});
  if (is_new) {
    git::TreeReader tree(repository_.objects(), commit);
    std::string text;
    for (const std::string& line : list(files)) {
      const std::string path = line.substr(std::min<std::size_t>(1, line.size()));
      text += line.starts_with(by_names)     ? tree.names_in(path)
              : line.starts_with(by_content) ? tree.content_of(path)
                                             : tree.kind_of(path);
      text += '\0';
    }
    known->second = digest(text);
  }
  return known->second;
}

std::string SharedBuilds::content_key(const std::string& commit, const std::string& build_key) {
  const std::string own = repository_.content_key(commit, project_.recipe().paths);
  const std::string versions = project_.dependencies().versions_key(commit);
  for (std::string key = versions.empty() ? own : long_digest(joined_key({own, versions}));;) {
    const std::vector<SharingTest>& tests = tests_of(key, build_key);
    const auto failed =
        std::ranges::find_if(tests, [&](const SharingTest& test) { return state(commit, test.files) != test.state; });
    if (failed == tests.end()) {
      return key;
    }
    key = long_digest(joined_key({key, failed->files, state(commit, failed->files)}));
  }
}

bool SharedBuilds::is_proven(const std::string& content_key, const std::string& build_key,
                             const std::string& plan_key) {
  return std::ranges::count(tests_of(content_key, build_key), plan_key, &SharingTest::plan_key) > 0;
}

bool SharedBuilds::learn(const workspace::ReadReport& report, db::Store& store) {
  if (!repository_.objects().has(report.commit) || content_key(report.commit, report.build_key) != report.content_key) {
    return false;
  }
  std::set<std::string> lines;
  for (const FileUse& use : report.uses) {
    if (use.path.starts_with(flags::dependency_folder)) {
      continue;
    }
    if (!(use.how == FileUse::How::listed ? filter_.takes_all(use.path) : filter_.takes(use.path))) {
      lines.insert((use.takes_content()               ? by_content
                    : use.how == FileUse::How::listed ? by_names
                                                      : by_presence) +
                   use.path);
    }
  }
  std::vector<SharingTest>& tests = tests_of(report.content_key, report.build_key);
  for (const SharingTest& test : tests) {
    for (const std::string& line : list(test.files)) {
      lines.erase(line);
    }
  }
  if (lines.empty() && is_proven(report.content_key, report.build_key, report.plan_key)) {
    return true;
  }
  const std::string text = fmt::to_string(fmt::join(lines, "\n"));
  db::set_fact(store, list_fact(digest(text)), text);
  tests.push_back({report.plan_key, digest(text), state(report.commit, digest(text))});
  std::string all;
  for (const SharingTest& test : tests) {
    all += fmt::format("{} {} {}\n", test.plan_key, test.files, test.state);
  }
  db::set_fact(store, tests_fact(report.content_key, report.build_key), all);
  return true;
}

}  // namespace cubisect
