#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "db/store.hpp"
#include "harness/git/path_filter.hpp"
#include "harness/project/project.hpp"
#include "harness/workspace/build_trail.hpp"

namespace cubisect {

/// Decides which commits share a build under the recipe's `paths`.
///
/// Commits that are equal under `paths`, and pin the same versions, start with one content key. When one of them has
/// been built and run, the other files that it used become a test. A commit that differs in those gets a key of its
/// own, which is tested in turn. So the commit that was built keeps its key, and no stored result is lost.
class SharedBuilds {
 public:
  SharedBuilds(const Project& project, const db::Store& store)
      : project_(project), repository_(project.repository()), filter_(project.recipe().paths), store_(store) {}

  [[nodiscard]] std::string content_key(const std::string& commit, const std::string& build_key);
  /// Whether a run of this Plan has shown what that content uses.
  [[nodiscard]] bool is_proven(const std::string& content_key, const std::string& build_key,
                               const std::string& plan_key);

  /// False if the slot held a commit that is by now known not to have that content.
  [[nodiscard]] bool learn(const workspace::ReadReport& report, db::Store& store);

 private:
  struct SharingTest {
    std::string plan_key;
    std::string files;  ///< The digest of a list of uses.
    std::string state;  ///< Of those files, in the commit that was built.
  };

  [[nodiscard]] std::vector<SharingTest>& tests_of(const std::string& content_key, const std::string& build_key);
  [[nodiscard]] const std::vector<std::string>& list(const std::string& files);
  [[nodiscard]] const std::string& state(const std::string& commit, const std::string& files);

  const Project& project_;
  const git::Repository& repository_;
  git::PathFilter filter_;
  const db::Store& store_;
  std::map<std::string, std::vector<SharingTest>> tests_;
  std::map<std::string, std::vector<std::string>> lists_;
  std::map<std::pair<std::string, std::string>, std::string> states_;
};

}  // namespace cubisect
