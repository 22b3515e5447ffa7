#include "tests/unit/investigate/histories.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <cmath>
#include <fstream>

#include "harness/base/text.hpp"
#include "harness/investigate/bisect.hpp"
#include "harness/investigate/nightly.hpp"
#include "tests/unit/investigate/fake_executor.hpp"
#include "tests/unit/investigate/made_up_history.hpp"
#include "tests/unit/investigate/silence.hpp"

namespace cubisect::histories {
namespace {

namespace fs = std::filesystem;

const double twice_the_threshold = std::log1p(2 * Criteria{}.threshold);

/// These databases need not outlive a crash, and their journals would take much of the time.
int keep_journal_in_memory(sqlite3* database, char** /*error*/, const sqlite3_api_routines* /*api*/) {
  return sqlite3_exec(database, "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF", nullptr, nullptr, nullptr);
}

class Trial {
 public:
  Trial(unsigned seed, MadeUpHistory history, const fs::path& folder, Tally& tally)
      : seed_(seed), random_(seed), history_(std::move(history)), folder_(folder), tally_(tally) {
    std::ofstream(folder / "stream") << history_.stream();
    const std::string command = fmt::format(
        "cd {} && git init -q --bare --template= -b main && git fast-import --quiet --force --export-marks=marks < "
        "stream",
        shell_word(folder.string()));
    if (std::system(command.c_str()) != 0) {  // NOLINT(bugprone-command-processor)
      throw std::runtime_error(command + " failed");
    }
    hashes_.resize(history_.commits.size());
    std::ifstream marks(folder / "marks");
    for (std::string mark, hash; marks >> mark >> hash;) {
      const int number = std::stoi(mark.substr(1)) - 1;
      hashes_[number] = hash;
      program_.costs[hash] = history_.commits[number].is_broken ? 0 : history_.cost(number);
      program_.workloads[hash] = history_.workload(number);
    }
    program_.factor = [this] { return conditions_ * std::normal_distribution(1.0, 0.0005)(random_); };
  }

  void run() {
    const bool only_tip = random_() % 3 == 0;
    for (const int tip : history_.tips) {
      std::ofstream(folder_ / "refs/heads/main") << hashes_[tip] << "\n";
      conditions_ = std::array{1.0, 1.0, 1.0, 0.75, 1.04, 1.3}[random_() % 6];
      program_.driver += random_() % 8 == 0 ? "+" : "";
      night(tip, only_tip, tip == 0 || random_() % 8 != 0);
    }
    if (const int tip = history_.tips.back(); tip > 0) {
      with_experiment(
          [&](Experiment& experiment) { check(investigate::bisect(experiment, {hashes_[0], hashes_[tip]})); });
    }
  }

 private:
  void with_experiment(const std::function<void(Experiment&)>& work) {
    const Project project({.repository = folder_, .run_shell = "true", .database = folder_ / "results.db"});
    Silence silence;
    Experiment experiment(project, {}, silence, std::make_unique<investigate::FakeExecutor>(program_));
    experiment.follow("main", project.repository().resolve("main"));
    work(experiment);
  }

  [[nodiscard]] int number(const std::string& hash) const {
    return static_cast<int>(std::ranges::find(hashes_, hash) - hashes_.begin());
  }

  void fault(const std::string& what) {
    tally_.faults.push_back(fmt::format("seed {}: {} ({})", seed_, what, history_.description()));
  }

  void night(int tip, bool only_tip, bool checks) {
    with_experiment([&](Experiment& experiment) {
      const investigate::NightlyRequest request{
          {investigate::new_commits(experiment, hashes_[tip], only_tip), hashes_[tip]}, true, checks, checks};
      const search::NightlyReport report = investigate::run_nightly(experiment, request);
      investigate::close_nightly(experiment, request, report);
      if (checks) {
        check(tip, report);
      }
    });
  }

  void check(int tip, const search::NightlyReport& report) {
    ++tally_.nights;
    std::ranges::for_each(report.bisections, [this](const auto& bisection) { check(bisection); });
    for (const Finding& raised : report.regressions) {
      ++tally_.raised;
      // What a night has raised is not raised again by the one that clears its tip.
      const double own = history_.cost(number(raised.commit.hash), false) / history_.cost(number(raised.base), false);
      raised_since_ *= std::max(own, 1.0);
      if (own < 1.015 && history_.workload(number(raised.commit.hash)) == history_.workload(number(raised.base))) {
        fault(fmt::format("{}..{} was raised, and is not slower", number(raised.base), number(raised.commit.hash)));
      }
    }
    if (report.verdict() == search::NightlyVerdict::green) {
      ++tally_.green;
      if (const double slower = history_.seen_slowdown(cleared_, tip) / raised_since_;
          std::log(slower) >= twice_the_threshold) {
        fault(fmt::format("{} is green, and {:.3f} times as slow as {}", tip, slower, cleared_));
      }
    }
    if (report.clears(report.clearances.front())) {
      cleared_ = tip;
      raised_since_ = 1;
    }
  }

  void check(const search::BisectionReport& report) {
    const search::SearchResult& result = report.series.front().result;
    double sum = 0;
    for (const search::Culprit& culprit : result.culprits) {
      ++tally_.named;
      const MadeUpCommit& commit = history_.commits[number(culprit.commit)];
      if (culprit.failure.empty() ? commit.step <= 1 || commit.changes_workload : !commit.is_broken) {
        fault(fmt::format("{} was named between {} and {}, and has no step", number(culprit.commit),
                          number(report.good), number(report.bad)));
      }
      sum += culprit.weight * std::log(culprit.change.ratio.value_or(1));
    }
    if (result.verdict < search::BisectVerdict::found ||
        std::ranges::any_of(result.culprits, [](const auto& one) { return !one.failure.empty(); })) {
      return;
    }
    tally_.found += result.verdict == search::BisectVerdict::found ? 1 : 0;
    for (const search::Culprit& gain : result.taken_back) {
      sum += gain.weight * std::log(gain.change.ratio.value());
    }
    const double ends = history_.seen_slowdown(number(result.start), number(report.bad));
    // A part with one workload is not searched if its ends show a gain, so what was found may then come to more.
    const bool is_whole = result.verdict == search::BisectVerdict::found && result.workload_steps.empty();
    if ((is_whole ? std::abs(std::log(ends) - sum) : std::log(ends) - std::max(sum, 0.0)) > twice_the_threshold) {
      fault(fmt::format("{}..{} is {:.3f}, and what was found comes to {:.3f}", number(report.good), number(report.bad),
                        ends, std::exp(sum)));
    }
  }

  unsigned seed_;
  std::mt19937 random_;
  MadeUpHistory history_;
  fs::path folder_;
  Tally& tally_;
  std::vector<std::string> hashes_;
  investigate::FakeProgram program_;
  double conditions_ = 1;
  int cleared_ = 0;
  double raised_since_ = 1;
};

}  // namespace

void try_history(unsigned seed, const fs::path& folder, Tally& tally, const std::string& history) {
  sqlite3_auto_extension(reinterpret_cast<void (*)()>(keep_journal_in_memory));
  fs::create_directories(folder);
  try {
    Trial(seed, history.empty() ? MadeUpHistory(seed) : MadeUpHistory(history), folder, tally).run();
  } catch (const std::exception& error) {
    tally.faults.push_back(fmt::format("seed {}: {}", seed, error.what()));
  }
  fs::remove_all(folder);
}

}  // namespace cubisect::histories
