#include "harness/investigate/explain.hpp"

#include <fmt/format.h>

#include "harness/base/error.hpp"
#include "harness/cli/explain_flags.hpp"
#include "harness/cli/measuring_options.hpp"
#include "harness/cli/status_line.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/report/explanation.hpp"

namespace cubisect::cli {
namespace {

class ExplainCommand : public Command {
 public:
  Usage usage() override {
    Usage usage{"explain",
                "Narrow a slow commit to its guilty hunks, and prove it with a patch",
                {"cubisect explain 4f2a91c0", "cubisect explain WORKTREE --kernel find_tracks",
                 "cubisect explain my-branch --against main --format markdown"},
                {{"REV", "", "The slower revision; WORKTREE for the files on disk", &revision_, true},
                 {"--against", "REV", "The faster revision (default: the first parent)", &against_},
                 explain_.max_builds()}};
    criteria_.add_to(usage);
    experiment_.add_to(usage);
    return usage;
  }

  ExitStatus run(const CommonOptions& common) override {
    const Project project(common.project);
    const std::string head = project.repository().resolve(revision_);
    const std::string base = base_of(project.repository(), head);
    explain_.request.criteria = criteria_.checked();

    StatusLine status;
    Experiment experiment(project, experiment_.checked(), status);
    experiment.follow(revision_, head);
    const Explanation result = investigate::explain_commit(experiment, {base}, {head}, explain_.request);
    status.clear();
    print(report::render(result, common.format, terminal_width()));
    return result.verdict == ExplainVerdict::undecided ||
                   (result.verdict == ExplainVerdict::partial && explain_.request.max_builds > 0)
               ? ExitStatus::undecided
               : ExitStatus::ok;
  }

 private:
  [[nodiscard]] std::string base_of(const git::Repository& repository, const std::string& head) const {
    const std::vector<std::string> parents = repository.info(head).parents;
    if (against_.empty() && parents.empty()) {
      throw Error(fmt::format("{} has no parent{} to set it against", revision_,
                              repository.is_shallow() ? " in this shallow clone" : ""),
                  "name a faster revision with --against");
    }
    const std::string base = against_.empty() ? parents.front() : repository.resolve(against_);
    if (repository.is_worktree(base)) {
      throw Error("--against takes a commit, and WORKTREE is none", "commit or stash those changes, and name that");
    }
    if (base == head) {
      throw Error(fmt::format("{} and {} are the same commit", revision_, against_),
                  "name a faster revision with --against, or leave that out");
    }
    return base;
  }

  std::string revision_;
  std::string against_;
  ExplainFlags explain_;
  CriteriaFlags criteria_;
  ExperimentFlags experiment_;
};

const Registered<ExplainCommand> explain_command;

}  // namespace
}  // namespace cubisect::cli
