#include "harness/cli/command.hpp"
#include "harness/report/stored.hpp"
#include "harness/results/stored.hpp"

namespace cubisect::cli {
namespace {

constexpr const char* sql_help =
    R"(One SELECT. KEY is commit_sha, benchmark, variant, profiler, machine, config, environment:
results(KEY, metric, unit, runs, median, min, max, ...)
kernel_results(KEY, kernel, launches, time_ns, occupancy, achieved_occupancy, registers, ...)
samples(KEY, run_id, metric, value, ...)
failures(KEY, stage, message, log_tail, ...)
commits(commit_sha, position, date, subject, on_branch, ...)
and runs, kernel_instances, environments, build_steps, changes, reasons, branch_commits and device_results)";

class Query : public Command {
 public:
  Usage usage() override {
    return {.name = "query",
            .summary = "Run SQL on the results of all configs; it can only read",
            .examples = {R"(cubisect query "SELECT kernel, time_ns FROM kernel_results ORDER BY time_ns DESC LIMIT 5")",
                         R"(cubisect query "SELECT commit_sha, stage, message FROM failures" --format json)",
                         R"sql(cubisect query "PRAGMA table_info(results)")sql"},
            .options = {{.names = "SQL", .help = sql_help, .variable = &sql_, .required = true}}};
  }

  ExitStatus run(const CommonOptions& common) override {
    const ProjectOptions& options = common.project;
    if (options.names_series()) {
      tell("note: --benchmark, --variant and --machine do not narrow a query; use WHERE");
    }
    const Project project(options);
    const db::Store store = results::open_results(project);
    const db::QueryResult result = db::run_query(store, sql_);
    print(report::render(result, common.format));
    if (result.rows.empty() && db::all_series(store).empty()) {
      tell(results::explain_absence(project, store, {}));
    }
    return ExitStatus::ok;
  }

 private:
  std::string sql_;
};

const Registered<Query> query_command;

}  // namespace
}  // namespace cubisect::cli
