#include "harness/results/export.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/cli/selection.hpp"
#include "harness/model/quantity.hpp"
#include "harness/report/export.hpp"
#include "harness/report/stored.hpp"

namespace cubisect::cli {
namespace {

/// Standard output, or a file that is only opened once there is something to write.
class Destination {
 public:
  explicit Destination(std::string path) : path_(std::move(path)) {}

  void write(const std::string& text) {
    if (path_.empty()) {
      print(text);
      return;
    }
    if (!file_.is_open()) {
      file_.open(path_, std::ios::binary);
    }
    if (!(file_ << text << std::flush)) {
      throw Error(fmt::format("cannot write {}: {}", path_, std::strerror(errno)), "choose another file");
    }
  }

 private:
  std::string path_;
  std::ofstream file_;
};

class Export : public Command {
 public:
  Usage usage() override {
    return {.name = "export",
            .summary = "Write results for other programs, or a snapshot of the database",
            .examples = {"cubisect export db snapshot.db", "cubisect export csv --metric 'kernel/*/time' > times.csv",
                         "cubisect export traccc-csv --output results.csv", "cubisect export bencher --commit HEAD",
                         "cubisect export github-action-benchmark --better higher"},
            .options = with_selection(
                {{.names = "FORMAT",
                  .help = "db: all of it; csv, traccc-csv: all commits; the others: one commit",
                  .variable = &format_,
                  .required = true,
                  .choices = {"db", "csv", "traccc-csv", "bencher", "github-action-benchmark"}},
                 {"FILE,-o,--output", "FILE", "Where to write (default: standard output; db needs a file)", &file_},
                 {"--commit", "REV", "For bencher and github-action-benchmark (default: HEAD)", &revision_},
                 {.names = "--better",
                  .value_name = "WAY",
                  .help = "github-action-benchmark takes one direction a file (default: lower)",
                  .variable = &better_,
                  .choices = {"lower", "higher"}}},
                selection_)};
  }

  ExitStatus run(const CommonOptions& common) override {
    refuse_unused_options(common.project);
    const Project project(common.project);
    const db::Store store = results::open_results(project, selection_.branch);
    if (std::error_code ignored; std::filesystem::equivalent(file_, store.path(), ignored)) {
      throw Error(file_ + " is the database itself", "choose another file");
    }
    if (format_ == "db") {
      db::write_snapshot(store, file_);
    } else {
      write_text(project, store);
    }
    if (!file_.empty()) {
      tell("wrote " + file_);
    }
    return ExitStatus::ok;
  }

 private:
  void refuse_unused_options(const ProjectOptions& options) const {
    const bool one_commit = format_ == "bencher" || format_ == "github-action-benchmark";
    const bool narrowed = !options.benchmarks.empty() || !options.variants.empty() || !options.machine.empty() ||
                          !selection_.profiler.empty() || (!selection_.config.empty() && selection_.config != "all");
    if (!one_commit && !revision_.empty()) {
      throw Error(fmt::format("export {} writes all commits", format_),
                  "leave out --commit, or use `cubisect show REV --format csv`");
    }
    if ((format_ == "db" && narrowed) || (!one_commit && format_ != "csv" && selection_.names_metrics())) {
      throw Error(fmt::format("export {} cannot be narrowed in that way", format_),
                  "leave out the option, or use `export csv`");
    }
    if (format_ == "db" && file_.empty()) {
      throw Error("export db needs a file", "name one, as in `cubisect export db snapshot.db`");
    }
  }

  void write_text(const Project& project, const db::Store& store) const {
    Destination output(file_);
    if (format_ == "csv") {
      const auto histories = results::read_histories(project, store, selection_, {.off_branch = true});
      output.write(render(report::result_rows(), report::Format::csv));
      for (const auto& [history, failures] : histories) {
        for (std::size_t index = 0; index < history.points.size(); ++index) {
          output.write(report::csv_of_point(history, index));
        }
      }
      if (histories.empty()) {
        tell(results::explain_absence(project, store, selection_));
      }
    } else if (format_ == "traccc-csv") {
      output.write(report::traccc_csv(results::traccc_history(project, store, selection_)));
    } else {
      const auto results =
          results::dashboard_results(project, store, selection_, revision_.empty() ? "HEAD" : revision_);
      output.write(format_ == "bencher" ? report::bencher_json(results)
                                        : report::github_action_benchmark_json(one_way(results)));
    }
  }

  [[nodiscard]] std::vector<StoredResult> one_way(std::vector<StoredResult> results) const {
    const probes::Better opposite = better_ == "lower" ? probes::Better::higher : probes::Better::lower;
    const char* other = better_ == "lower" ? "higher" : "lower";
    std::size_t left_out = 0;
    for (StoredResult& result : results) {
      left_out += std::erase_if(result.metrics, [&](const auto& one) { return one.metric.better == opposite; });
    }
    if (left_out > 0) {
      tell(fmt::format("left out {0} where {1} is better; --better {1} writes a file for those",
                       counted(left_out, "metric"), other));
    }
    return results;
  }

  std::string format_;
  std::string file_;
  std::string revision_;
  std::string better_ = "lower";
  results::Selection selection_;
};

const Registered<Export> export_command;

}  // namespace
}  // namespace cubisect::cli
