#include "harness/workflows/changes.hpp"

#include <algorithm>

#include "harness/cli/measuring_options.hpp"
#include "harness/cli/selection.hpp"
#include "harness/error.hpp"

namespace cubisect::cli {
namespace {

class Changes : public Command {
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
             {"--threshold", "PERCENT", "The smallest change that counts (default: 2)", &threshold_percent_},
             {"--baseline", "REV", "What slow creep is judged against (default: the last tag)", &options_.baseline}},
            selection_)};
  }

  ExitStatus run(const CommonOptions& common) override {
    const workflows::Project project(common.project);
    options_.threshold = threshold_fraction(threshold_percent_);
    if (action_.empty() != id_.empty() || (action_.empty() && !note_.empty())) {
      throw UsageError("accepting a change takes the word accept and its id", "cubisect changes accept ID --note TEXT");
    }
    if (!action_.empty()) {
      print(report::render({workflows::accept_change(project, selection_, options_, id_, note_)}, common.format));
      tell("stored in " + project.database_path().string());
      return ExitStatus::ok;
    }
    const db::Store store = workflows::open_results(project);
    const auto changes = workflows::list_changes(project, store, selection_, options_);
    if (workflows::select_series(project, store, selection_).empty()) {
      tell(workflows::explain_absence(project, store, selection_));
    }
    print(report::render(changes, common.format));
    const bool open = std::ranges::any_of(changes, [](const report::ListedChange& listed) {
      return listed.is_regression() || listed.change.state == changes::state::wrong;
    });
    return check_ && open ? ExitStatus::regression : ExitStatus::ok;
  }

 private:
  std::string action_;
  std::string id_;
  std::string note_;
  bool check_ = false;
  double threshold_percent_ = 2;
  workflows::ChangeOptions options_;
  workflows::Selection selection_;
};

const Registered<Changes> registered;

}  // namespace
}  // namespace cubisect::cli
