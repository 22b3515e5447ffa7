#pragma once

#include <memory>
#include <string>
#include <vector>

#include "harness/model/finding.hpp"
#include "harness/model/side.hpp"
#include "harness/project/project.hpp"

namespace cubisect {

/// Two commits of the project, or of a dependency that lies in `folder`.
struct NestedCommits {
  const git::Repository& repository;
  std::string before;
  std::string after;
  std::string folder;  ///< From `{source}`, with a slash at its end; empty for the project.
};

/// A submodule or a pin that one commit moves.
struct Bump {
  std::string name;
  std::string folder;                      ///< Of its files, from `{source}`.
  const flags::Dependency* pin = nullptr;  ///< Null for a submodule.
  std::string old_revision;                ///< As the pin has it.
  std::string new_revision;
  /// From the old to the new, along first parents: back to their merge base, then forward. Empty if it cannot be moved.
  std::vector<std::string> versions;
  std::shared_ptr<const git::Repository> clone;  ///< Null unless it has the history between the two.
  std::string obstacle;                          ///< Otherwise the cause, and the remedy.
};

/// The bumps that those commits make themselves, as opposed to those inside a dependency that they move.
/// `base` and `head` are what is built for them, and `plan` is how.
[[nodiscard]] std::vector<Bump> find_bumps(const Project& project, const NestedCommits& commits, const Side& base,
                                           const Side& head, const flags::Plan& plan);

/// The side with that dependency at another version: a commit that exists only in memory, under the side's own Plan.
[[nodiscard]] Side with_version(const Project& project, const Side& side, const Bump& bump, const std::string& version);

/// Where the last dependency of `path` lies in a side's `{source}`.
[[nodiscard]] std::string folder_of(const Project& project, const Side& side, const InnerPath& path);

/// The side's edits, made ready to take more of them at `path`, which may lie in a dependency.
[[nodiscard]] FileEdits edits_towards(const Project& project, const Side& side, const std::string& path);

}  // namespace cubisect
