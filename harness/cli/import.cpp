#include "harness/workflows/import.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/cli/command.hpp"
#include "harness/cli/kernel_arguments.hpp"
#include "harness/report/quantity.hpp"
#include "harness/report/text.hpp"
#include "probes/readers/readers.hpp"

namespace cubisect::cli {
namespace {

std::string render(const workflows::Imported& imported, report::Format format) {
  const db::Series& series = imported.series;
  if (format == report::Format::json) {
    return report::json_text({{"schema", 1},
                              {"commit", imported.commit},
                              {"commits", imported.commits},
                              {"benchmark", series.benchmark},
                              {"variant", series.variant},
                              {"machine", series.machine},
                              {"runs", imported.runs},
                              {"new_runs", imported.new_runs}});
  }
  const auto count = [](std::size_t runs) {
    return report::quantity_cell(static_cast<double>(runs), probes::unit::count);
  };
  const std::string commit = format == report::Format::csv ? imported.commit : report::short_hash(imported.commit);
  return report::render(report::Table{{"commit", "benchmark", "variant", "machine", "runs", "new"},
                                      {{commit, series.benchmark, series.variant, series.machine, count(imported.runs),
                                        count(imported.new_runs)}}},
                        format);
}

std::string render(const db::Merged& merged, report::Format format) {
  if (format == report::Format::json) {
    return report::json_text({{"schema", 1}, {"new_runs", merged.runs}, {"new_failures", merged.failures}});
  }
  const auto count = [](int number) { return report::quantity_cell(number, probes::unit::count); };
  return report::render(report::Table{{"new runs", "new failures"}, {{count(merged.runs), count(merged.failures)}}},
                        format);
}

class ImportCommand : public Command {
 public:
  Usage usage() override {
    std::string formats = "What the file is:";
    for (const probes::ReaderFormat& format : probes::reader_formats()) {
      formats += fmt::format("\n{}: {}", format.name, format.summary);
    }
    formats +=
        "\ntraccc-csv: the results that traccc's scripts keep, for all their commits\ncubisect: another database";
    Usage usage{.name = "import",
                .summary = "Store results that another tool measured",
                .examples = {"cubisect import ncu profile.csv --commit HEAD",
                             "cubisect import ncu profile.csv --commit v1.2 --event-marker ccl_kernel --machine A5000",
                             "cubisect import traccc-csv results.csv", "cubisect import cubisect shard.db"},
                .options = {{"FORMAT", "", formats, &format_, true},
                            {"FILE", "", "The file to read", &file_, true},
                            {"--commit", "REV", "The commit that was measured, unless the file says", &revision_}}};
    kernels_.add_to(usage);
    return usage;
  }

  ExitStatus run(const CommonOptions& common) override {
    const workflows::Project project(common.project);
    if (format_ == "cubisect") {
      const db::Merged merged = workflows::import_database(project, file_);
      tell("merged into " + project.database_path().string());
      print(render(merged, common.format));
      return ExitStatus::ok;
    }
    workflows::ImportRequest request = workflows::import_request(project, format_, file_, revision_);
    kernels_.apply_to(request.benchmark);
    const workflows::Imported imported = workflows::import_file(project, request);
    for (const std::string& warning : imported.warnings) {
      tell("warning: " + warning);
    }
    tell(fmt::format("{} {}", imported.new_runs > 0 ? "stored in" : "already stored in",
                     project.database_path().string()));
    if (imported.commits > 1) {
      tell(fmt::format("the file holds {} commits, up to this one:", imported.commits));
    }
    print(render(imported, common.format));
    return ExitStatus::ok;
  }

 private:
  std::string format_;
  std::string file_;
  std::string revision_;
  KernelArguments kernels_;
};

const Registered<ImportCommand> registered;

}  // namespace
}  // namespace cubisect::cli
