#include "harness/investigate/bisect.hpp"
#include "harness/cli/terminal.hpp"

#include "harness/base/error.hpp"
#include "harness/cli/explain_flags.hpp"
#include "harness/cli/measuring_options.hpp"
#include "harness/cli/status_line.hpp"
#include "harness/report/bisection.hpp"
#include "harness/report/forecast.hpp"

namespace cubisect::cli {
namespace {

class BisectCommand : public Command {
 public:
  Usage usage() override {
    Usage usage{"bisect",
                "Find the commits behind a slowdown, and say why",
                {"cubisect bisect v1.2 main", "cubisect bisect v1.2 main --kernel find_tracks --paths 'device/**'",
                 "cubisect bisect HEAD~200 HEAD --improvements --max-time 6h"},
                {{"GOOD", "", "The older revision", &good_, true},
                 {"BAD", "", "The newer revision", &bad_, true},
                 {"--improvements", "", "Look for commits that made it faster", &request_.improvements},
                 {"--paths", "GLOB", "A hint: look first at commits that touch these files", &request_.hint_paths},
                 {"--no-guide", "", "Do not compile the kernel's file to learn where its machine code changes",
                  &request_.unguided},
                 {"--dry-run", "", "Say how many builds and how much time to expect, and write nothing", &dry_run_}}};
    explain_.add_to(usage, "Then narrow each culprit to its hunks, as `explain` does");
    criteria_.add_to(usage);
    experiment_.add_to(usage);
    return usage;
  }

  ExitStatus run(const CommonOptions& common) override {
    if (explain_.wanted && request_.improvements) {
      throw Error("--explain is for slowdowns, and --improvements looks for gains",
                  "leave it out, and then run `cubisect explain COMMIT~1 --against COMMIT`");
    }
    const Project project(common.project);
    request_.good = project.repository().resolve(good_);
    request_.bad = project.repository().resolve(bad_);
    request_.criteria = criteria_.checked();

    StatusLine status;
    Experiment experiment(project, experiment_.checked(), status);
    experiment.follow(bad_, request_.bad);
    if (dry_run_) {
      print_wrapped(report::render(investigate::forecast_bisect(experiment, request_), common.format), common.format);
      return ExitStatus::ok;
    }
    const search::BisectionReport result = investigate::bisect(experiment, request_);
    explain_.explain(experiment, result, request_.criteria);
    status.clear();
    print(explain_.added_to(for_terminal(report::render(result, common.format), common.format), common.format));
    return result.verdict() == search::BisectVerdict::undecided ? ExitStatus::undecided : ExitStatus::ok;
  }

 private:
  std::string good_;
  std::string bad_;
  bool dry_run_ = false;
  investigate::BisectRequest request_;
  ExplainFlags explain_;
  CriteriaFlags criteria_;
  ExperimentFlags experiment_;
};

const Registered<BisectCommand> bisect_command;

}  // namespace
}  // namespace cubisect::cli
