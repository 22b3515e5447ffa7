#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "flags/plan.hpp"
#include "harness/base/error.hpp"
#include "harness/git/mount.hpp"
#include "harness/git/repository.hpp"

namespace cubisect {

/// What a dependency's pin says at one commit of the project.
struct PinnedVersion {
  std::string revision;        ///< As it is written; empty if nothing matches.
  std::string commit;          ///< Of the clone; empty if there is a fault.
  std::optional<Error> fault;  ///< Why there is no such commit.
  bool lacks_clone = false;    ///< The fault is only that none is at hand.
};

/// Reads the pins that the recipe describes, and finds their commits in the user's clones, which are only read.
///
/// A commit that we make may have a submodule's entry at a dependency's folder. That then overrules the pin, since a
/// regex that was written for tags need not take a hash.
class Dependencies {
 public:
  using PlanOf = std::function<flags::Plan(const std::string& commit)>;

  Dependencies(const git::Repository& repository, const flags::Recipe& recipe, const flags::Settings& settings,
               const std::filesystem::path& recipe_dir);

  [[nodiscard]] const std::vector<flags::Dependency>& all() const { return all_; }
  /// Null if there is none of that name.
  [[nodiscard]] const flags::Dependency* find(const std::string& name) const;
  /// Null if none is at hand.
  [[nodiscard]] std::shared_ptr<const git::Repository> clone_of(const flags::Dependency& dependency) const;

  [[nodiscard]] const PinnedVersion& version(const flags::Dependency& dependency, const std::string& commit) const;
  /// What that text would say, as the pin's file of `commit`.
  [[nodiscard]] PinnedVersion version_in(const flags::Dependency& dependency, const std::string& text,
                                         const std::string& commit) const;
  /// That file, with another revision in the pin's place.
  [[nodiscard]] std::string repinned(const flags::Dependency& dependency, const std::string& commit,
                                     const std::string& revision) const;

  /// The files that a build gets for each `{NAME}` in its Plan. Throws the fault of a pin.
  [[nodiscard]] std::vector<git::Mount> mounts(const std::string& commit, const flags::Plan& plan) const;
  /// Those commits whose pin has a fault that matters. Where a Plan does without the files, that is only a version
  /// that the clone lacks, or a pin that matches at none of them.
  [[nodiscard]] std::vector<std::string> faulty(const flags::Dependency& dependency,
                                                const std::vector<std::string>& commits, const PlanOf& plan_of) const;
  /// Equal for commits that get the same files from the clones.
  [[nodiscard]] std::string versions_key(const std::string& commit) const;

 private:
  struct Clone {
    std::filesystem::path folder;  ///< Empty where the recipe names none.
    std::shared_ptr<const git::Repository> repository;
    mutable std::map<std::string, std::optional<std::string>> commits;  ///< By revision.
  };

  [[nodiscard]] std::optional<std::string> pin_text(const flags::Dependency& dependency,
                                                    const std::string& commit) const;
  [[nodiscard]] PinnedVersion read_version(const flags::Dependency& dependency, const std::string& commit) const;

  const git::Repository& repository_;
  std::vector<flags::Dependency> all_;
  std::map<std::string, Clone> clones_;
  mutable std::map<std::pair<std::string, std::string>, PinnedVersion> versions_;  ///< By name and commit.
};

}  // namespace cubisect
