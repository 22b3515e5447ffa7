#include "harness/investigate/compare.hpp"
#include "harness/cli/terminal.hpp"

#include "harness/base/error.hpp"
#include "harness/cli/explain_flags.hpp"
#include "harness/cli/measuring_options.hpp"
#include "harness/cli/status_line.hpp"
#include "harness/report/comparison.hpp"
#include "harness/results/compare_imports.hpp"
#include "harness/results/stored.hpp"

namespace cubisect::cli {
namespace {

class CompareCommand : public Command {
 public:
  Usage usage() override {
    Usage usage{
        "compare",
        "Compare two revisions in interleaved pairs of runs, or by their imported results",
        {"cubisect compare main my-branch", "cubisect compare main...HEAD --format markdown",
         "cubisect compare HEAD WORKTREE --kernel find_tracks",
         "cubisect compare HEAD HEAD --base-set cuda=12 --head-set cuda=13", "cubisect compare v1.0 v1.1 --imported"},
        {{"BASE", "", "The old revision, or BASE...HEAD to start from their merge base", &base_, true},
         {"HEAD", "", "The new revision; WORKTREE for the files on disk", &head_},
         {"--all", "", "Show every metric, changed or not", &all_},
         {"--imported", "", "Compare imported results, and build nothing", &imported_},
         {"--measure", "", "Build and run, even if both revisions have imported results", &measure_},
         {"--runs", "N", "The fewest runs of each side (default: 5)", &min_pairs_},
         {"--base-set", "NAME=VALUE", "Like --set, for BASE only", &base_settings_},
         {"--head-set", "NAME=VALUE", "Like --set, for HEAD only", &head_settings_}}};
    explain_.add_to(usage, "Then narrow a slowdown to its hunks, as `explain` does");
    criteria_.add_to(usage);
    experiment_.add_to(usage);
    return usage;
  }

  ExitStatus run(const CommonOptions& common) override {
    require_at_least(1, "--runs", min_pairs_);
    const Project project(common.project);
    const auto [base, head] = ends(project);
    Request request{.base = {.commit = base, .settings = flags::parse_settings(base_settings_)},
                    .head = {.commit = head, .settings = flags::parse_settings(head_settings_)},
                    .criteria = criteria_.checked(),
                    .follows_renames = true};
    request.min_pairs = min_pairs_.value_or(request.min_pairs);
    const ComparisonReport result =
        uses_imports(project, request) ? from_imports(project, request) : measured(project, request);
    const std::string text = report::render(result, common.format, all_, table_width());
    print(explain_.added_to(for_terminal(text, common.format), common.format));

    if (result.verdict == Verdict::wrong || result.verdict == Verdict::slower) {
      return ExitStatus::regression;
    }
    return result.verdict == Verdict::failed || result.verdict == Verdict::undecided ? ExitStatus::undecided
                                                                                     : ExitStatus::ok;
  }

 private:
  [[nodiscard]] bool uses_imports(const Project& project, const Request& request) const {
    const ProjectOptions& options = project.options();
    const bool asks_for_runs = measure_ || explain_.wanted || min_pairs_ || experiment_.given.counters ||
                               !options.run_shell.empty() || !options.settings.empty() || !base_settings_.empty() ||
                               !head_settings_.empty();
    if (imported_ && asks_for_runs) {
      throw Error(
          "--imported runs nothing, but another option asks for runs",
          "leave out --measure, --explain, --runs, --counters, --run and the settings, or leave out --imported");
    }
    return imported_ || (!asks_for_runs && results::means_imports(project, request.base.commit, request.head.commit));
  }

  static ComparisonReport from_imports(const Project& project, const Request& request) {
    ComparisonReport result = results::compare_imports(project, request);
    tell("comparing imported results, which are unpaired");
    return result;
  }

  [[nodiscard]] ComparisonReport measured(const Project& project, const Request& request) {
    StatusLine status;
    Experiment experiment(project, experiment_.checked(), status);
    experiment.follow(head_.empty() ? base_ : head_, request.head.commit);
    ComparisonReport result = investigate::compare(experiment, request);
    explain_.explain(experiment, result, request.criteria);
    status.clear();
    return result;
  }

  [[nodiscard]] std::pair<std::string, std::string> ends(const Project& project) const {
    // Imports need no repository, and may be of commits that it has lost.
    if (!head_.empty() &&
        (imported_ || (!project.has_repository() && std::filesystem::exists(project.database_path())))) {
      const db::Store store = results::open_results(project);
      return {results::resolve_stored(project, store, base_).hash, results::resolve_stored(project, store, head_).hash};
    }
    const git::Repository& repository = project.repository();
    if (!head_.empty()) {
      return {repository.resolve(base_), repository.resolve(head_)};
    }
    const git::RevisionRange range = repository.range(base_);
    if (!range.base) {
      throw Error("compare needs two revisions, and has only " + base_,
                  "give BASE HEAD or BASE...HEAD; WORKTREE names the files on disk");
    }
    // For A..B this is A, and for A...B the merge base.
    return {*range.base, range.tip};
  }

  std::string base_;
  std::string head_;
  bool all_ = false;
  bool imported_ = false;
  bool measure_ = false;
  std::optional<int> min_pairs_;
  std::vector<std::string> base_settings_;
  std::vector<std::string> head_settings_;
  ExplainFlags explain_;
  CriteriaFlags criteria_;
  ExperimentFlags experiment_;
};

const Registered<CompareCommand> compare_command;

}  // namespace
}  // namespace cubisect::cli
