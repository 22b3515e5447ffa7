#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "flags/plan.hpp"
#include "flags/recipe.hpp"
#include "harness/git/repository.hpp"
#include "harness/model/run.hpp"
#include "harness/project/dependencies.hpp"
#include "harness/project/options.hpp"

namespace cubisect {

/// The user's repository, recipe and database. Each is found when it is first asked for, so a command needs only
/// those that it uses.
class Project {
 public:
  explicit Project(ProjectOptions options) : options_(std::move(options)) {}

  [[nodiscard]] const ProjectOptions& options() const { return options_; }
  /// The options as a later command needs them to mean the same files and config, with secrets hidden.
  [[nodiscard]] std::vector<std::string> arguments() const;

  /// For --over outside any repository, one with a single empty commit, which it makes in the work folder.
  [[nodiscard]] const git::Repository& repository() const;
  [[nodiscard]] bool is_outside_git() const;
  /// False outside any repository; a wrong --repo still throws.
  [[nodiscard]] bool has_repository() const;

  [[nodiscard]] const flags::Recipe& recipe() const;
  /// False where none is named and none lies at the repository's root or, outside any, in this folder.
  [[nodiscard]] bool has_recipe() const;
  /// Absolute, whether or not the file exists.
  [[nodiscard]] std::filesystem::path recipe_path() const;
  [[nodiscard]] std::filesystem::path recipe_dir() const { return recipe_path().parent_path(); }

  /// The recipe's name or, without a recipe, the repository's.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::filesystem::path database_path() const;
  [[nodiscard]] std::filesystem::path work_dir() const;

  /// From --machine, or else the recipe.
  [[nodiscard]] std::optional<std::string> machine_name() const;

  /// From --set, and `any_value` for the variable of --over.
  [[nodiscard]] flags::Settings settings() const;
  /// What --benchmark and --variant leave of the recipe; never empty.
  [[nodiscard]] std::vector<flags::Target> targets() const;

  /// The commit that each revision in the rules names. Throws for one that the repository lacks.
  [[nodiscard]] const std::map<std::string, std::string>& rule_commits() const;
  [[nodiscard]] flags::Plan plan(const std::string& commit, const flags::Target& target,
                                 const flags::Settings& settings) const;

  [[nodiscard]] const Dependencies& dependencies() const;
  /// Throws for a pin that one of these commits, oldest first, cannot be built with. Call it before any build.
  void require_pins(const std::vector<std::string>& commits) const;

  [[nodiscard]] Commit commit_record(const std::string& commit) const;

 private:
  ProjectOptions options_;
  mutable std::optional<git::Repository> repository_;
  mutable std::optional<flags::Recipe> recipe_;
  mutable std::optional<std::map<std::string, std::string>> rule_commits_;
  mutable std::optional<Dependencies> dependencies_;
  mutable std::optional<std::multimap<std::string, std::string>> tags_;
};

/// A step's variable may have a secret's name, and get its value from one that has not.
void learn_secrets_of(const flags::Plan& plan);

/// Answers the flag table's questions about one commit. It must not outlive what it is given.
class RepositoryFacts : public flags::CommitFacts {
 public:
  RepositoryFacts(const git::Repository& repository, const std::map<std::string, std::string>& rule_commits,
                  std::string commit)
      : repository_(repository), rule_commits_(rule_commits), commit_(std::move(commit)) {}

  [[nodiscard]] bool is(const std::string& revision) const override { return rule_commits_.at(revision) == commit_; }
  [[nodiscard]] bool descends_from(const std::string& revision) const override {
    return repository_.is_ancestor(rule_commits_.at(revision), commit_);
  }
  [[nodiscard]] bool file_exists(const std::string& path) const override {
    return repository_.file_exists(commit_, path);
  }
  [[nodiscard]] std::optional<std::string> file_text(const std::string& path) const override {
    return repository_.file_text(commit_, path);
  }

 private:
  const git::Repository& repository_;
  const std::map<std::string, std::string>& rule_commits_;
  std::string commit_;
};

}  // namespace cubisect
