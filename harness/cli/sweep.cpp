#include "harness/base/error.hpp"
#include "harness/cli/explain_flags.hpp"
#include "harness/cli/measuring_options.hpp"
#include "harness/cli/selection.hpp"
#include "harness/cli/status_line.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/investigate/nightly.hpp"
#include "harness/project/commit_choice.hpp"
#include "harness/report/nightly.hpp"

namespace cubisect::cli {
namespace {

class SweepCommand : public Command {
 public:
  Usage usage() override {
    investigate::SweepRequest& sweep = request_.sweep;
    Usage usage{
        "sweep",
        "Measure a revision or a range of commits, skipping what is stored",
        {"cubisect sweep HEAD", "cubisect sweep v1.2..main --every 5", "cubisect sweep --since 2026-03-01 --dry-run",
         "cubisect sweep --new --check --bisect --max-time 6h"},
        {{"RANGE", "", "A revision, or A..B for the first-parent commits after A up to B", &choice_.range},
         {"--runs", "N", "Runs for each commit (default: 3)", &sweep.runs},
         since_option(choice_.since),
         {"--paths", "GLOB", "Only commits that touch these files; may repeat", &choice_.paths},
         {"--tags", "", "Only tagged commits", &choice_.tags},
         {"--every", "N", "Only every Nth commit, counted back from the newest", &choice_.every},
         {"--last", "N", "Only the newest N commits", &choice_.last},
         {"--new", "", "Only what the branch has gained since the last sweep (default branch: HEAD)",
          &request_.only_new},
         {"--tip", "", "Only the newest commit", &tip_},
         {"--retry-failed", "", "Try again those that are stored as failures", &sweep.retry_failed},
         {"--dry-run", "", "List what would be measured, and write nothing", &sweep.dry_run},
         {"--check", "", "Measure each suspected step again in pairs, and exit with 1 for a new regression",
          &request_.check},
         {"--bisect", "", "As --check, and find the commit of each regression", &request_.bisect},
         {"--check-device", "", "Measure the GPU for a second first, and exit with 3 if it is sick", &check_device_},
         {"--cleared", "REV", "With --new: take this for the last tip that was cleared", &request_.cleared},
         {"--baseline", "REV", "What --check judges slow creep against (default: the last tag)", &request_.baseline}}};
    explain_.add_to(usage, "As --bisect, and narrow each new regression to its hunks");
    criteria_.add_to(usage);
    experiment_.add_to(usage);
    return usage;
  }

  ExitStatus run(const CommonOptions& common) override {
    require_at_least(1, "--runs", request_.sweep.runs);
    request_.bisect = request_.bisect || explain_.wanted;
    request_.check = (request_.check || request_.bisect) && !request_.sweep.dry_run;
    request_.criteria = criteria_.checked();
    const Project project(common.project);
    if (!request_.baseline.empty()) {
      request_.baseline = project.repository().resolve(request_.baseline);
    }
    if (!request_.cleared.empty() && !request_.only_new) {
      throw Error("--cleared goes with --new", "add --new, or name the range as REV..HEAD");
    }
    request_.cleared = request_.cleared.empty() ? "" : project.repository().resolve(request_.cleared);
    git::RevisionRange range = chosen_range(project.repository());

    StatusLine status;
    Experiment experiment(project, experiment_.checked(), status);
    experiment.follow(choice_.range, range.tip);
    request_.sweep.tip = range.tip;
    request_.sweep.commits = commits(experiment, range);
    if (check_device_ && !request_.sweep.dry_run) {
      experiment.check_card();
    }
    const search::NightlyReport result = investigate::run_nightly(experiment, request_);
    explain_.explain(experiment, result, request_.criteria);
    status.clear();
    const std::string text = for_terminal(
        request_.check ? report::render(result, common.format) : report::render(result.sweep, common.format),
        common.format);
    print(request_.check ? explain_.added_to(text, common.format) : text);
    for (const search::Clearance& tip : result.clearances) {
      if (!tip.remark.empty() && (common.format == report::Format::json || common.format == report::Format::csv)) {
        tell(tip.series.label() + ": " + tip.remark);
      }
    }
    investigate::close_nightly(experiment, request_, result);

    if (result.verdict() == search::NightlyVerdict::regression) {
      return ExitStatus::regression;
    }
    const bool measured =
        request_.check ? result.verdict() == search::NightlyVerdict::green : result.sweep.has_result();
    return measured || request_.sweep.dry_run ? ExitStatus::ok : ExitStatus::undecided;
  }

 private:
  git::RevisionRange chosen_range(const git::Repository& repository) {
    if (choice_.range.empty() && (request_.only_new || tip_)) {
      choice_.range = "HEAD";
    }
    git::RevisionRange range = choose_commits(repository, choice_);
    if (repository.is_worktree(range.tip)) {
      throw Error("WORKTREE is no commit, so it has no place in a sweep", "use `cubisect compare HEAD WORKTREE`");
    }
    if (request_.only_new && range.base) {
      throw Error("--new takes a branch, not the range " + choice_.range, "leave out --new, or the range's start");
    }
    return range;
  }

  std::vector<std::string> commits(Experiment& experiment, const git::RevisionRange& range) const {
    if (!request_.only_new) {
      return tip_ ? std::vector{range.commits.back()} : range.commits;
    }
    std::vector<std::string> gained = investigate::new_commits(experiment, range.tip, tip_);
    apply_filters(experiment.project().repository(), choice_, gained);
    return gained.empty() ? std::vector{range.commits.back()} : gained;
  }

  CommitChoice choice_;
  bool tip_ = false;
  bool check_device_ = false;
  investigate::NightlyRequest request_;
  ExplainFlags explain_;
  CriteriaFlags criteria_;
  ExperimentFlags experiment_;
};

const Registered<SweepCommand> sweep_command;

}  // namespace
}  // namespace cubisect::cli
