#include "harness/investigate/bisect.hpp"
#include "harness/cli/terminal.hpp"

#include "harness/base/error.hpp"
#include "harness/cli/explain_flags.hpp"
#include "harness/cli/measuring_options.hpp"
#include "harness/cli/status_line.hpp"
#include "harness/investigate/good.hpp"
#include "harness/investigate/values.hpp"
#include "harness/report/bisection.hpp"
#include "harness/report/forecast.hpp"
#include "harness/search/values.hpp"

namespace cubisect::cli {
namespace {

constexpr int usual_max_back = 1024;

class BisectCommand : public Command {
 public:
  Usage usage() override {
    Usage usage{
        "bisect",
        "Find the commits behind a slowdown, and say why",
        {"cubisect bisect v1.2 main", "cubisect bisect v1.2 main --kernel find_tracks --paths 'device/**'",
         "cubisect bisect HEAD~200 HEAD --improvements --max-time 6h", "cubisect bisect main",
         "cubisect bisect --over cuda=12.1,12.4,12.6,13.0 --profiler code"},
        {{"GOOD", "", "The older revision; if it is left out, cubisect looks for one", &good_},
         {"BAD", "", "The newer revision, or the one for --over (default there: HEAD)", &bad_},
         {"--over", "NAME=A,B,C", "Search these values of a variable, the oldest first, and not commits", &over_},
         {"--max-back", "N", fmt::format("How many commits back to look for a GOOD (default: {})", usual_max_back),
          &max_back_},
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
    if (bad_.empty()) {
      std::swap(good_, bad_);
    }
    check_options();
    request_.criteria = criteria_.checked();
    if (!over_.empty()) {
      return run_over_values(common);
    }
    const Project project(common.project);
    request_.good = good_.empty() ? "" : project.repository().resolve(good_);
    request_.bad = project.repository().resolve(bad_);

    StatusLine status;
    Experiment experiment(project, experiment_.checked(), status);
    experiment.follow(bad_, request_.bad);
    if (dry_run_) {
      print_wrapped(report::render(investigate::forecast_bisect(experiment, request_), common.format), common.format);
      return ExitStatus::ok;
    }
    const search::BisectionReport result =
        good_.empty() ? investigate::bisect_without_good(experiment, request_, max_back_.value_or(usual_max_back))
                      : investigate::bisect(experiment, request_);
    explain_.explain(experiment, result, request_.criteria);
    status.clear();
    return conclude(result, common.format);
  }

 private:
  void check_options() const {
    require_at_least(1, "--max-back", max_back_);
    if (explain_.wanted && request_.improvements) {
      throw Error("--explain is for slowdowns, and --improvements looks for gains",
                  "leave it out, and then run `cubisect explain COMMIT~1 --against COMMIT`");
    }
    if (max_back_ && (!good_.empty() || !over_.empty())) {
      throw Error("--max-back limits the search for a GOOD, and none is needed here", "leave it out");
    }
    if (over_.empty() && bad_.empty()) {
      throw Error("BAD is required", "name the slow revision, as in `cubisect bisect HEAD`, or give --over NAME=A,B,C");
    }
    if (over_.empty() && good_.empty() && dry_run_) {
      throw Error("--dry-run needs a GOOD, as only runs can find one", "name GOOD and BAD");
    }
    if (!over_.empty() && !good_.empty()) {
      throw Error("--over searches values at one revision, but two are given", "leave out one of them");
    }
    if (!over_.empty() && (explain_.wanted || !request_.hint_paths.empty())) {
      throw Error("--explain and --paths are about a commit's edits, and --over searches values", "leave them out");
    }
  }

  ExitStatus run_over_values(const CommonOptions& common) {
    const search::ValueList list = search::parse_values(over_);
    if (flags::parse_settings(common.project.settings).contains(list.name)) {
      throw Error(fmt::format("{} is given both to --over and to --set", list.name), "leave it out of --set");
    }
    ProjectOptions options = common.project;
    options.over = list.name;
    const Project project(options);
    std::ignore = project.targets();
    if (project.is_outside_git() && !bad_.empty()) {
      throw Error(fmt::format("there is no revision {}, as this folder is in no git repository", bad_),
                  "leave it out, or name a repository with --repo DIR");
    }
    request_.bad = project.repository().resolve(bad_.empty() ? "HEAD" : bad_);

    StatusLine status;
    Experiment experiment(project, experiment_.checked(), status);
    if (dry_run_) {
      print_wrapped(
          report::render(investigate::forecast_values(experiment, list, request_), common.format, "later value"),
          common.format);
      return ExitStatus::ok;
    }
    const search::BisectionReport result = investigate::bisect_values(experiment, list, request_);
    status.clear();
    return conclude(result, common.format);
  }

  [[nodiscard]] ExitStatus conclude(const search::BisectionReport& result, report::Format format) const {
    print(explain_.added_to(for_terminal(report::render(result, format), format), format));
    return result.verdict() == search::BisectVerdict::undecided ? ExitStatus::undecided : ExitStatus::ok;
  }

  std::string good_;
  std::string bad_;
  std::string over_;
  std::optional<int> max_back_;
  bool dry_run_ = false;
  investigate::BisectRequest request_;
  ExplainFlags explain_;
  CriteriaFlags criteria_;
  ExperimentFlags experiment_;
};

const Registered<BisectCommand> bisect_command;

}  // namespace
}  // namespace cubisect::cli
