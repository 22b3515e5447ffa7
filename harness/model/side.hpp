#pragma once

#include <compare>
#include <map>
#include <string>

#include "harness/base/digest.hpp"

namespace cubisect {

/// Changes to whole files, which make a commit that exists only in memory. Any process can make it again from them.
struct FileEdits {
  struct Edit {
    int mode = 0;    ///< Git's; 0 removes the file.
    std::string id;  ///< Of what the repository has, or else empty.
    std::string content;

    auto operator<=>(const Edit&) const = default;
  };

  std::string onto;  ///< A commit, or WORKTREE. Empty for no edits.
  std::map<std::string, Edit> files;

  auto operator<=>(const FileEdits&) const = default;
};

/// What to build and run: a commit's files, under some commit's Plan.
struct Side {
  std::string commit;
  std::string plan_commit = commit;
  std::map<std::string, std::string> settings;  ///< On top of `--set`.
  FileEdits patch;                              ///< What `commit` is made of, where it is none of the repository's.

  /// Whether it is the commit as it stands, so that what it shows may be said of the commit.
  [[nodiscard]] bool is_plain() const { return plan_commit == commit && settings.empty(); }

  [[nodiscard]] std::string key() const {
    std::string key = plan_commit == commit ? commit : commit + "+" + plan_commit;
    for (const auto& [name, value] : settings) {
      key += "+" + digest(joined_key({name, value}));  // A value may be secret.
    }
    return key;
  }
  auto operator<=>(const Side&) const = default;
};

/// One of a comparison's two sides. A job with one side calls it the head.
enum class Turn { base, head };

}  // namespace cubisect
