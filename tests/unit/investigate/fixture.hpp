#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "harness/base/text.hpp"
#include "harness/investigate/bisect.hpp"
#include "harness/investigate/compare.hpp"
#include "harness/investigate/nightly.hpp"
#include "harness/results/findings.hpp"
#include "tests/unit/investigate/silence.hpp"

namespace cubisect::investigate {

/// What each commit does, by its hash. A cost of 0 stands for a commit that does not build.
struct FakeProgram {
  std::map<std::string, double> costs;
  std::function<void()> before_pair = [] {};
};

class FakeExecutor : public measure::Executor {
 public:
  explicit FakeExecutor(FakeProgram& program) : program_(program) {}

  const gpu::Machine& machine() override { return machine_; }
  workspace::Toolchain toolchain(const flags::Plan& /*plan*/) override { return {}; }
  void keep(std::set<std::string> /*content_keys*/) override {}

  std::optional<Failure> run(const measure::SampleJob& job, measure::Listener& listener) override {
    if (is_broken(job.build)) {
      return Failure{.stage = "build", .message = "broken", .kind = FailureKind::build};
    }
    for (int n = 0; n < job.runs; ++n) {
      listener.ran(Turn::head, run_of(job.build));
    }
    return std::nullopt;
  }

  std::optional<Failure> run(measure::PairJob job, measure::Listener& listener) override {
    program_.before_pair();
    if (is_broken(job.base) || is_broken(job.head)) {
      return Failure{.stage = "build",
                     .message = "broken",
                     .kind = FailureKind::build,
                     .side = is_broken(job.base) ? Turn::base : Turn::head};
    }
    while (const auto turn = job.test.next()) {
      const Run run = run_of(*turn == Turn::base ? job.base : job.head);
      job.test.record(run.profile.metrics, false);
      listener.ran(*turn, run);
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] bool is_broken(const workspace::BuildRequest& build) const {
    return program_.costs.at(build.commit) == 0;
  }

  /// One kernel, which is launched once for each unit of cost.
  [[nodiscard]] Run run_of(const workspace::BuildRequest& build) const {
    const double cost = program_.costs.at(build.commit);
    const probes::Metric time{cost * 1e4, probes::unit::nanoseconds, probes::Better::lower};
    return {.profile = {.metrics = {{"gpu/time", time},
                                    {"kernel/fit/time", time},
                                    {"kernel/fit/launches", {cost, probes::unit::count}}},
                        .kernels = {{.name = "fit", .full_name = "fit"}}},
            .started = std::time(nullptr)};
  }

  FakeProgram& program_;
  gpu::Machine machine_{.cpu_model = "CPU", .gpu_model = "GPU"};
};

/// A real repository and a real database, with commits that are known by their numbers.
class Loops : public testing::Test {
 protected:
  Loops() {
    std::filesystem::create_directories(folder_);
    git("init -q -b main");
  }
  ~Loops() override { std::filesystem::remove_all(folder_); }

  void git(const std::string& arguments) const {
    const std::string command =
        fmt::format("git -C {} -c user.name=tests -c user.email= {}", shell_word(folder_.string()), arguments);
    ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
  }

  void commit(const std::vector<double>& costs) {
    for (const double cost : costs) {
      git(fmt::format("commit -q --allow-empty -m {}", hashes_.size()));
      hashes_.push_back(project().repository().resolve("HEAD"));
      program.costs[hashes_.back()] = cost;
    }
  }

  template <typename Command>
  auto with_experiment(const std::string& revision, const Command& command) {
    const Project opened = project();
    Silence silence;
    Experiment experiment(opened, {}, silence, std::make_unique<FakeExecutor>(program));
    const std::string tip = opened.repository().resolve(revision);
    experiment.follow(revision, tip);
    return command(experiment, tip);
  }

  search::NightlyReport night(const std::string& branch = "main", bool only_tip = false) {
    return with_experiment(branch, [&](Experiment& experiment, const std::string& tip) {
      const NightlyRequest request{{new_commits(experiment, tip, only_tip), tip}, true, true, true};
      search::NightlyReport report = run_nightly(experiment, request);
      close_nightly(experiment, request, report);
      return report;
    });
  }

  search::BisectionReport bisect(int good, int bad) {
    return with_experiment(hashes_[bad], [&](Experiment& experiment, const std::string& tip) {
      return investigate::bisect(experiment, {hashes_[good], tip});
    });
  }

  ComparisonReport compare(int base, int head) {
    return with_experiment(hashes_[head], [&](Experiment& experiment, const std::string& tip) {
      return investigate::compare(experiment, {{hashes_[base]}, {tip}});
    });
  }

  [[nodiscard]] std::vector<Finding> changes(const std::string& branch = "main") const {
    const Project opened = project();
    return results::list_changes(opened, results::open_results(opened, branch), {}, {});
  }

  /// "2..3 confirmed launches, 4..5 suspected".
  [[nodiscard]] std::string in_words(const std::vector<Finding>& findings) const {
    const auto number = [&](const std::string& hash) { return std::ranges::find(hashes_, hash) - hashes_.begin(); };
    std::string text;
    for (const Finding& finding : findings) {
      text += fmt::format("{}{}..{} {}", text.empty() ? "" : ", ", number(finding.base), number(finding.commit.hash),
                          name_of(finding.state));
      for (const Reason& reason : finding.reasons) {
        text += " " + name_of(reason.kind);
      }
    }
    return text;
  }

  FakeProgram program;

 private:
  [[nodiscard]] Project project() const {
    return Project({.repository = folder_, .run_shell = "true", .database = folder_ / "results.db"});
  }

  std::filesystem::path folder_ = testing::TempDir() + "cubisect loops " + std::to_string(getpid());
  std::vector<std::string> hashes_;
};

}  // namespace cubisect::investigate
