#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "harness/base/secrets.hpp"
#include "harness/cli/measuring_options.hpp"
#include "harness/cli/status_line.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/project/commit_choice.hpp"
#include "harness/report/json.hpp"
#include "harness/report/text.hpp"

namespace cubisect::cli {
namespace {

class BuildCommand : public Command {
 public:
  Usage usage() override {
    Usage usage{
        "build",
        "Build a revision or a range ahead of time, with no GPU",
        {"cubisect build main", "cubisect build v1.2..main --every 10 --executor slurm"},
        {{"RANGE", "", "A revision, or A..B for the first-parent commits after A up to B", &choice_.range, true},
         {"--every", "N", "Only every Nth commit, counted back from the newest", &choice_.every},
         {"--last", "N", "Only the newest N commits", &choice_.last},
         {"--slots", "N", "How many builds to keep (default: all)", &experiment_.given.executor.slots}}};
    experiment_.add_for_builds(usage);
    return usage;
  }

  ExitStatus run(const CommonOptions& common) override {
    const Project project(common.project);
    const std::vector<std::string> commits = choose_commits(project.repository(), choice_).commits;
    project.require_pins(commits);
    ExperimentOptions options = experiment_.checked();
    // Beside room for all, there is that of an ordinary pool, so that no earlier build makes way.
    constexpr std::size_t spare_slots = 6;
    options.executor.slots = options.executor.slots.value_or(commits.size() * project.targets().size() + spare_slots);

    StatusLine status;
    Experiment experiment(project, options, status);
    const std::vector<Subject> subjects = distinct_builds(experiment, commits);
    report::Table table{.headings = {"commit", "status", "message"}};
    for (std::size_t n = 0; n < subjects.size(); ++n) {
      const Commit& commit = subjects[n].measurement.commit;
      status.expect(static_cast<double>(subjects.size() - n), 0);
      status.stage(fmt::format("[{}/{}] {} \"{}\"", n + 1, subjects.size(), short_hash(commit.hash), commit.subject));
      const auto [outcome, message] = build_one(experiment, std::span(subjects).subspan(n));
      ++counts_[outcome];
      const bool is_for_people = common.format == report::Format::table || common.format == report::Format::markdown;
      table.rows.push_back({is_for_people ? short_hash(commit.hash) : commit.hash, outcome, message});
    }
    status.clear();
    print(render(table, experiment.effort(), common.format));
    return counts_["failed"] + counts_["pending"] > 0 ? ExitStatus::undecided : ExitStatus::ok;
  }

 private:
  /// The oldest commit of each. The pool is told to keep them all.
  static std::vector<Subject> distinct_builds(Experiment& experiment, const std::vector<std::string>& commits) {
    std::vector<Subject> subjects;
    std::set<std::string> keys;
    std::set<std::string> contents;
    for (const std::string& commit : commits) {
      for (const flags::Target& target : experiment.project().targets()) {
        Subject subject = experiment.subject(target, {commit});
        contents.insert(subject.build.content_key);
        if (keys.insert(subject.build.content_key + flags::build_key(subject.build.plan, "")).second) {
          subjects.push_back(std::move(subject));
        }
      }
    }
    experiment.executor().keep(std::move(contents));
    return subjects;
  }

  /// Builds the first, and gives its status and a message. A cluster begins on the next ones meanwhile.
  static std::pair<std::string, std::string> build_one(Experiment& experiment, std::span<const Subject> left) {
    const Subject& subject = left.front();
    if (subject.build.plan.skip) {
      return {"skipped", *subject.build.plan.skip};
    }
    if (experiment.deadline().passed()) {
      return {"pending", "the time ran out"};
    }
    std::vector<measure::SampleJob> ahead;
    for (const Subject& next : left.first(std::min(left.size(), experiment.executor().foresight()))) {
      if (!next.build.plan.skip) {
        ahead.push_back(Experiment::sample_job(next, 0, experiment.deadline()));
      }
    }
    experiment.executor().foresee(ahead);
    const int before = experiment.effort().builds;
    if (const auto failure = experiment.build(subject)) {
      experiment.progress().note(without_secrets("failed " + describe(subject.side.commit, *failure)));
      return {"failed", without_secrets(failure->message)};
    }
    if (experiment.effort().builds > before) {
      return {"built", ""};
    }
    return experiment.deadline().passed() ? std::pair("pending", "the time ran out") : std::pair("kept", "");
  }

  static std::string render(const report::Table& table, const Effort& effort, report::Format format) {
    if (format == report::Format::json) {
      report::Json commits = report::Json::array();
      for (const auto& row : table.rows) {
        commits.push_back(
            {{"commit", row[0].text}, {"status", row[1].text}, {"message", report::or_null(row[2].text)}});
      }
      return report::json_text({{"schema", 1}, {"commits", commits}, {"builds", effort.builds}});
    }
    return format == report::Format::csv ? report::render(table, format)
                                         : report::render(report::without_empty_columns(table), format) + "\n" +
                                               report::paragraph(counted(effort.builds, "build") + ".", format);
  }

  CommitChoice choice_;
  ExperimentFlags experiment_;
  std::map<std::string, int> counts_;  ///< By status.
};

const Registered<BuildCommand> build_command;

}  // namespace
}  // namespace cubisect::cli
