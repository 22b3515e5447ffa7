#include "harness/cli/selection.hpp"

#include "harness/cli/terminal.hpp"
#include "harness/report/stored.hpp"

namespace cubisect::cli {
namespace {

class Show : public Command {
 public:
  Usage usage() override {
    return {.name = "show",
            .summary = "What is stored about one commit: its kernels, metrics and failures",
            .examples = {"cubisect show HEAD", "cubisect show v1.2.0 --metric 'kernel/fit/**'",
                         "cubisect show 4f2a91c0 --db results.db --format json"},
            .options = with_selection({{"REV", "", "The commit (default: HEAD)", &revision_}}, selection_)};
  }

  ExitStatus run(const CommonOptions& common) override {
    const Project project(common.project);
    const db::Store store = results::open_results(project, selection_.branch);
    const CommitResults shown = results::read_commit(project, store, selection_, revision_);
    print(report::render(shown, common.format, terminal_width()));
    if (shown.results.empty() && shown.failures.empty()) {
      tell(results::explain_absence(project, store, selection_, shown.commit.hash));
    }
    return ExitStatus::ok;
  }

 private:
  std::string revision_ = "HEAD";
  results::Selection selection_;
};

const Registered<Show> show_command;

}  // namespace
}  // namespace cubisect::cli
