#include "harness/results/findings.hpp"

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/cli/measuring_options.hpp"
#include "harness/cli/selection.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/project/commit_choice.hpp"
#include "harness/project/dates.hpp"
#include "harness/report/changes.hpp"
#include "harness/search/condition.hpp"

namespace cubisect::cli {
namespace {

class ChangesCommand : public Command {
 public:
  Usage usage() override {
    return {
        "changes",
        "List the steps in the stored results, or accept one",
        {"cubisect changes", "cubisect changes --threshold 1 --baseline v1.2 --check",
         "cubisect changes accept 5c0fe1d2 --note 'The price of the new material model'"},
        with_selection(
            {{.names = "ACTION", .help = "Silence a change for good", .variable = &action_, .choices = {"accept"}},
             {"ID", "", "The change to accept", &id_},
             {"--note", "TEXT", "Why it is accepted", &note_},
             {"--check", "", "Exit with 1 if a slowdown is suspected or confirmed, or a result wrong", &check_},
             threshold_.option(),
             since_option(since_),
             {"--baseline", "REV", "What slow creep is judged against (default: the last tag)", &options_.baseline}},
            selection_)};
  }

  ExitStatus run(const CommonOptions& common) override {
    const Project project(common.project);
    selection_.with_values = true;
    options_.criteria.threshold = threshold_.fraction();
    options_.since = since_.empty() ? 0 : parse_date(since_);
    if (action_.empty() != id_.empty() || (action_.empty() && !note_.empty())) {
      throw Error("accepting a change takes the word accept and its id", "cubisect changes accept ID --note TEXT");
    }
    if (!action_.empty()) {
      print(report::render(std::vector{results::accept_finding(project, selection_, options_, id_, note_)},
                           common.format));
      tell("stored in " + project.database_path().string());
      return ExitStatus::ok;
    }
    const db::Store store = results::open_results(project, selection_.branch);
    const auto changes = results::list_changes(project, store, selection_, options_);
    if (results::select_series(project, store, selection_).empty()) {
      tell(results::explain_absence(project, store, selection_));
    }
    print_wrapped(report::render(changes, common.format), common.format);
    return check_ && search::has_open_fault(changes) ? ExitStatus::regression : ExitStatus::ok;
  }

 private:
  std::string action_;
  std::string id_;
  std::string note_;
  std::string since_;
  bool check_ = false;
  ThresholdFlag threshold_;
  results::ChangeOptions options_;
  results::Selection selection_;
};

const Registered<ChangesCommand> changes_command;

}  // namespace
}  // namespace cubisect::cli
