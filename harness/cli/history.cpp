#include "harness/cli/selection.hpp"
#include "harness/error.hpp"

namespace cubisect::cli {
namespace {

constexpr int default_rows = 60;

class History : public Command {
 public:
  Usage usage() override {
    return {.name = "history",
            .summary = "A metric over the swept branch, as a chart and a table",
            .examples = {"cubisect history gpu/time", "cubisect history --kernel find_tracks --last 20",
                         "cubisect history 'kernel/*/time'", "cubisect history output/rate --format csv"},
            .options = with_selection(
                {{"METRIC", "", "A metric's path, or a glob for a line about each metric", &metric_},
                 {"--last", "N", "Only the last N results (default: all are drawn, and 60 listed)", &window_.last},
                 {"--off-branch", "", "Also the commits that are not on the swept branch", &window_.off_branch}},
                selection_)};
  }

  ExitStatus run(const CommonOptions& common) override {
    if (!metric_.empty()) {
      selection_.metrics.push_back(metric_);
    }
    if (!selection_.names_metrics()) {
      throw UsageError("history needs a metric", "name one, as in `cubisect history gpu/time`, or give '**' for all");
    }
    if (window_.last == 0) {
      throw UsageError("--last 0 leaves nothing to show", "give 1 or more");
    }
    const workflows::Project project(common.project);
    const db::Store store = workflows::open_results(project);
    const auto histories = workflows::read_histories(project, store, selection_, window_);
    print(render(histories, window_.last.value_or(default_rows), common.format));
    if (histories.empty()) {
      tell(workflows::explain_absence(project, store, selection_));
    }
    return ExitStatus::ok;
  }

 private:
  std::string metric_;
  workflows::Selection selection_;
  workflows::Window window_;
};

const Registered<History> registered;

}  // namespace
}  // namespace cubisect::cli
