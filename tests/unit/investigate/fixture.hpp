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
#include "tests/unit/investigate/fake_executor.hpp"
#include "tests/unit/investigate/silence.hpp"

namespace cubisect::investigate {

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
