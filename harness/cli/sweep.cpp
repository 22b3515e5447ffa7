#include "harness/workflows/sweep.hpp"

#include "harness/cli/measuring_options.hpp"
#include "harness/cli/status_line.hpp"
#include "harness/workflows/commit_choice.hpp"

namespace cubisect::cli {
namespace {

class Sweep : public Command {
 public:
  Usage usage() override {
    Usage usage{
        "sweep",
        "Measure a revision or a range of commits, skipping what is stored",
        {"cubisect sweep HEAD", "cubisect sweep v1.2..main --every 5", "cubisect sweep --since 2026-03-01 --dry-run"},
        {{"RANGE", "", "A revision, or A..B for the first-parent commits after A up to B", &choice_.range},
         {"--runs", "N", "Runs for each commit (default: 3)", &request_.runs},
         {"--since", "DATE", "Only commits from this date on: 2026-03-01, \"2 weeks ago\"", &choice_.since},
         {"--paths", "GLOB", "Only commits that touch these files; may repeat", &choice_.paths},
         {"--tags", "", "Only tagged commits", &choice_.tags},
         {"--every", "N", "Only every Nth commit, counted back from the newest", &choice_.every},
         {"--last", "N", "Only the newest N commits", &choice_.last},
         {"--retry-failed", "", "Try again those that are stored as failures", &request_.retry_failed},
         {"--dry-run", "", "List what would be measured, and write nothing", &request_.dry_run}}};
    lab_.add_to(usage);
    return usage;
  }

  ExitStatus run(const CommonOptions& common) override {
    require_at_least(1, "--runs", request_.runs);
    const workflows::Project project(common.project);
    git::Range range = workflows::choose_commits(project.repository(), choice_);
    request_.commits = std::move(range.commits);
    request_.tip = range.tip;

    StatusLine status;
    workflows::Lab lab(project, lab_.checked(), status);
    const report::SweepReport result = workflows::sweep(lab, request_);
    status.clear();
    print(report::render(result, common.format));
    return result.has_result() || request_.dry_run ? ExitStatus::ok : ExitStatus::undecided;
  }

 private:
  workflows::CommitChoice choice_;
  workflows::SweepRequest request_;
  LabFlags lab_;
};

const Registered<Sweep> registered;

}  // namespace
}  // namespace cubisect::cli
