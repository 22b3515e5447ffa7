#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "db/commits.hpp"
#include "db/comparisons.hpp"
#include "db/store.hpp"
#include "harness/experiment/executors.hpp"
#include "harness/experiment/shared_builds.hpp"
#include "harness/measure/executor.hpp"
#include "harness/measure/progress.hpp"
#include "harness/model/comparison.hpp"
#include "harness/project/branches.hpp"
#include "harness/project/project.hpp"
#include "harness/workspace/fingerprint.hpp"

namespace cubisect {

struct ExperimentOptions {
  ExecutorOptions executor;
  bool counters = false;
  std::optional<double> max_seconds;
};

/// A side in a series: how to run it, and what its results are filed under.
struct Subject {
  flags::Target target;
  Side side;
  workspace::BuildRequest build;
  Measurement measurement;  ///< Without an environment, which is known only once it runs.
};

/// What came of running one subject alone.
struct Sampled {
  std::optional<Failure> failure;
  int runs = 0;  ///< Fewer than were asked for if the time ran out in a queue.
  std::vector<std::string> failed_checks;
};

/// Measures subjects through an executor, and stores all that comes of it. Writes nothing until it is asked to measure.
class Experiment {
 public:
  /// Without an executor, it makes the one that the options ask for.
  Experiment(const Project& project, const ExperimentOptions& options, measure::Progress& progress,
             std::unique_ptr<measure::Executor> executor = nullptr);

  [[nodiscard]] const Project& project() const { return project_; }
  [[nodiscard]] const ExperimentOptions& options() const { return options_; }
  [[nodiscard]] measure::Progress& progress() const { return progress_; }
  [[nodiscard]] const measure::Deadline& deadline() const { return deadline_; }
  [[nodiscard]] const Effort& effort() const { return effort_; }

  [[nodiscard]] const db::Store& stored() const { return store_; }
  /// For writing. The first call tells the user where results go.
  [[nodiscard]] db::Store& store();

  /// With `settings` on top of the project's own. It has stage marks if the commit that is followed has them.
  [[nodiscard]] Series series(const flags::Target& target, const flags::Settings& settings = {});
  [[nodiscard]] Subject subject(const flags::Target& target, const Side& side);
  /// Whether the two get one build and one measurement. Where only `paths` say so, it runs `one` to find out.
  [[nodiscard]] bool measures_alike(const Subject& one, const Subject& other);
  /// Rises whenever `subject` may answer otherwise than before, since builds have shown what they read.
  [[nodiscard]] int lessons() const { return lessons_; }

  /// Chooses the branch that the work is on, by what the user called its newest commit. Writes nothing.
  void follow(const std::string& revision, const std::string& commit);
  /// Gives stored commits their positions along that branch.
  void extend_line(db::LineEnd end);

  /// Takes up the interrupted search that `kind` of command began between these ends, or else starts one.
  [[nodiscard]] db::Search begin_search(const std::string& kind, const Subject& base, const Subject& head);

  /// The job that builds it, and takes so many runs.
  [[nodiscard]] static measure::SampleJob sample_job(const Subject& subject, int runs,
                                                     const measure::Deadline& deadline);
  [[nodiscard]] Sampled sample(const Subject& wanted, int runs, const measure::Deadline& deadline = {});

  /// Runs nothing, and stores no failure.
  [[nodiscard]] std::optional<Failure> build(const Subject& wanted);

  [[nodiscard]] bool wants_counters(const Subject& subject) const;
  [[nodiscard]] measure::SampleJob counters_job(const Subject& subject) const;
  /// Achieved occupancy, if it is wanted and can be had.
  probes::Metrics read_counters(const Subject& wanted);

  /// Runs of a pass that is not stored. One that could not be taken has only a warning, which says why.
  /// There are fewer if the time ran out in a queue.
  [[nodiscard]] std::vector<Run> observe(const Subject& wanted, Pass pass, int runs, const KernelSought& kernel = {});

  /// Runs and judges a comparison, going on from what an interrupted `search` has stored of it.
  [[nodiscard]] Comparison pair(const Subject& base, const Subject& head, const Request& request,
                                const db::Search& search, bool stop_if_workloads_differ);

  /// With the instances that two sides have launched under its names, the one whose time moved most first.
  [[nodiscard]] KernelSought as_launched(const Subject& base, const Subject& head, KernelSought kernel) const;

  /// The code of the kernel at each of these sides. The first and the last have been run.
  [[nodiscard]] Inspection compile(const std::vector<Subject>& sides, const KernelSought& kernel);

  /// Where the code of the kernel changes along a row of commits, whose ends have been run.
  [[nodiscard]] Inspection inspect(const std::vector<Subject>& commits, const KernelSought& kernel,
                                   const db::Search& search);

  /// For what needs no storing: hints about the jobs to come.
  [[nodiscard]] measure::Executor& executor() const { return *executor_; }

  /// `--check-device`: now, or in each job where the card is not known before. Throws a site error for a sick card.
  void check_card();

  /// Stores the failures that were held back in case the site was at fault. Call it when the work is done.
  void store_failures();

 private:
  class Recorder;
  /// What all commits with one Plan have in common.
  struct Planned {
    Subject subject;
    std::string build_key;  ///< Empty where commits share no builds.
  };
  /// Thrown through the executor: see learning.cpp.
  struct Overtaken {};
  struct HeldFailure {
    Subject subject;
    Failure failure;
  };

  [[nodiscard]] const Planned& planned(const flags::Target& target, const Side& side);
  [[nodiscard]] Series plain_series(const flags::Target& target, flags::Settings settings);
  /// Nothing where no run has ever had stage marks.
  [[nodiscard]] std::optional<bool> last_had_marks(const Series& plain);
  [[nodiscard]] Series series_by_marks(Measurement measurement);
  /// Throws Overtaken if the run belongs in the other series.
  void check_marks(const Subject& subject, const Run& run);
  [[nodiscard]] Subject current(const Subject& old);
  /// Takes in what builds and runs have reported. Throws Overtaken if that changes one of these.
  void learn(const Subject& base, const Subject& head);
  [[nodiscard]] Comparison try_pair(const Subject& base, const Subject& head, Request request, const db::Search& search,
                                    bool stop_if_workloads_differ);
  [[nodiscard]] Inspection run_inspection(inspect::InspectRequest request, const std::vector<Subject>& commits);
  [[nodiscard]] Environment environment(const Subject& subject);
  [[nodiscard]] Environment environment(const Subject& subject, const std::string& toolchain,
                                        const std::string& driver_version);
  /// That of its timed runs, which holds what only they can see. Its other runs join them.
  [[nodiscard]] Environment seen_by_runs(const Subject& subject) const;
  [[nodiscard]] std::string store_check(const measure::CardCheck& check);
  [[nodiscard]] process::KnownTimes& times_of(const Series& series);
  /// The `detail` goes with the first such text, and does not make it a new one.
  void note_once(const std::string& text, const std::string& detail = "");
  void succeeded(const Subject& subject, bool built);
  void failed(const Subject& subject, Failure& failure);
  void store_failure(const Subject& subject, const Failure& failure);
  void check_site();
  [[nodiscard]] std::optional<Subject> known_to_work(const Subject& like);

  const Project& project_;
  ExperimentOptions options_;
  measure::Progress& progress_;
  measure::Deadline deadline_;
  std::string jobs_;
  db::Store store_;
  workspace::OutsideFiles outside_files_;
  SharedBuilds shared_builds_;
  std::unique_ptr<measure::Executor> executor_;
  std::optional<BranchTip> tip_;
  bool store_announced_ = false;
  bool counters_refused_ = false;
  int lessons_ = 0;
  std::set<std::string> misbuilt_;  ///< Content keys whose slots hold another content.
  Effort effort_;
  std::map<std::tuple<std::string, flags::Variables, flags::Settings, flags::HoldingCases>, Planned> planned_;
  std::map<Series, process::KnownTimes> times_;
  std::map<Series, std::optional<bool>> last_had_marks_;
  std::map<std::string, bool> has_marks_;  ///< Of the builds whose runs were not as guessed.
  std::set<std::string> noted_;
  std::set<std::string> order_warned_;  ///< Benchmarks.
  std::vector<HeldFailure> held_failures_;
  std::optional<Subject> last_success_;
};

/// A failure as the user reads it: the commit, the cause, the end of the log and the remedy.
[[nodiscard]] std::string describe(const std::string& commit, const Failure& failure);

}  // namespace cubisect
