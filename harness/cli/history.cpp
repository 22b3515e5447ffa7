#include "harness/base/error.hpp"
#include "harness/cli/selection.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/report/stored.hpp"

namespace cubisect::cli {
namespace {

constexpr int default_rows = 60;

class HistoryCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "history",
            .summary = "A metric over a branch, as a chart and a table",
            .examples = {"cubisect history gpu/time", "cubisect history --kernel find_tracks --last 20",
                         "cubisect history 'kernel/*/time'", "cubisect history output/rate --format csv"},
            .options = with_selection(
                {{"METRIC", "", "A metric's path, or a glob for a line about each metric", &metric_},
                 {"--last", "N", "Only the last N results (default: all are drawn, and 60 listed)", &window_.last},
                 {"--off-branch", "", "Also the commits that are not on the branch", &window_.off_branch}},
                selection_)};
  }

  ExitStatus run(const CommonOptions& common) override {
    if (!metric_.empty()) {
      selection_.metrics.push_back(metric_);
    }
    if (!selection_.names_metrics()) {
      throw Error("history needs a metric", "name one, as in `cubisect history gpu/time`, or give '**' for all");
    }
    if (window_.last == 0) {
      throw Error("--last 0 leaves nothing to show", "give 1 or more");
    }
    const Project project(common.project);
    const db::Store store = results::open_results(project, selection_.branch);
    const auto histories = results::read_histories(project, store, selection_, window_);
    print(report::render(histories, window_.last.value_or(default_rows), common.format, terminal_width()));
    if (histories.empty()) {
      tell(results::explain_absence(project, store, selection_));
    }
    return ExitStatus::ok;
  }

 private:
  std::string metric_;
  results::Selection selection_;
  results::Window window_;
};

const Registered<HistoryCommand> history_command;

}  // namespace
}  // namespace cubisect::cli
