// Years of `sweep --new --check --bisect` through the real loops, git repository and database; only the runs are
// simulated. usage: nightly_simulation [YEARS [FIRST_SEED [tip]]]

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>

#include "harness/investigate/nightly.hpp"
#include "harness/process/process.hpp"
#include "tests/benchmarks/nightly/site.hpp"
#include "tests/unit/investigate/silence.hpp"

namespace cubisect::nightly_simulation {
namespace {

namespace fs = std::filesystem;

constexpr int nights = 365;

struct Score {
  int planted = 0;
  int found = 0;  ///< On the first night, at the right commit and in the right kernel.
  int false_alarms = 0;
  int runs = 0;
};

/// A line of empty commits, with a release tag on every hundredth.
std::vector<std::string> make_repository(const fs::path& folder, std::size_t commits) {
  std::ofstream stream(folder / "commits");
  for (std::size_t n = 1; n <= commits; ++n) {
    stream << fmt::format("commit refs/heads/main\nmark :{0}\ncommitter cubisect tests <> {0} +0000\ndata 0\n", n);
    stream << (n % 100 == 0 ? fmt::format("reset refs/tags/v{0}\nfrom :{0}\n", n) : "");
  }
  stream.close();
  const auto made = process::run(
      {.command = {"sh", "-c", "git init -q -b main && git fast-import --quiet < commits"}, .cwd = folder});
  if (!made.succeeded()) {
    throw std::runtime_error("git " + made.description);
  }
  const git::Repository repository(folder);
  const std::string tip = repository.resolve("main");
  return repository.graph({tip}).first_parent_line(std::nullopt, tip);
}

class Year {
 public:
  Year(const fs::path& folder, unsigned seed, bool only_tip)
      : site_(seed),
        only_tip_(only_tip),
        line_(make_repository(folder, std::size_t{nights} * 5 + 1)),
        project_({.repository = folder, .run_shell = "true", .database = folder / "results.db"}) {
    site_.times[line_.front()].fill(1e6);
  }

  void live(Score& score) {
    const std::set<int> driver_changes{static_cast<int>(site_.between(10, 180)),
                                       static_cast<int>(site_.between(180, nights))};
    for (int night = 0; night < nights; ++night) {
      if (driver_changes.contains(night)) {
        site_.change_driver();
      }
      site_.shared = site_.between(0, 1) < 0.1;
      site_.noticed = site_.shared && site_.between(0, 1) < 0.5;
      site_.slowdown = site_.shared ? site_.between(1, 1.1) : 1;
      const auto planted = night == 0 ? std::nullopt : add_commits();
      score.planted += static_cast<int>(planted.has_value());

      bool found = false;
      for (const Finding& raised : run_nightly(score).regressions) {
        const Step step{raised.commit.hash, raised.metrics.front().metric};
        const bool exact = !raised.spans_commits();
        if (step == planted && exact) {
          found = true;
        } else {
          ++score.false_alarms;
          fmt::print("  night {}: wrong, late or repeated alarm on {} {}\n", night, step.second, raised.note);
        }
      }
      score.found += static_cast<int>(found);
      if (planted && !found) {
        fmt::print("  night {}: missed the step in {}\n", night, planted->second);
      }
    }
  }

 private:
  using Step = std::pair<std::string, std::string>;  ///< Commit and metric.

  /// Up to five; on one night in four, one of them slows a kernel by 3% or, half of the time, by up to 10%.
  std::optional<Step> add_commits() {
    const std::size_t count = site_.random() % 6;
    const std::size_t culprit = count > 0 && site_.random() % 4 == 0 ? tip_ + 1 + site_.random() % count : 0;
    const std::size_t kernel = site_.random() % kernels;
    for (const std::size_t end = tip_ + count; tip_ < end; ++tip_) {
      Times& times = site_.times[line_[tip_ + 1]] = site_.times.at(line_[tip_]);
      if (tip_ + 1 == culprit) {
        times[kernel] *= site_.random() % 2 == 0 ? 1.03 : site_.between(1.03, 1.1);
      }
    }
    return culprit == 0 ? std::nullopt : std::optional(Step{line_[culprit], fmt::format("kernel/k{}/time", kernel)});
  }

  search::NightlyReport run_nightly(Score& score) {
    Silence silence;
    Experiment experiment(project_, {}, silence, std::make_unique<SiteExecutor>(site_));
    const std::string& tip = line_[tip_];
    experiment.follow("main", tip);
    const investigate::NightlyRequest request{.sweep = {investigate::new_commits(experiment, tip, only_tip_), tip},
                                              .only_new = true,
                                              .check = true,
                                              .bisect = true};
    search::NightlyReport report = investigate::run_nightly(experiment, request);
    investigate::close_nightly(experiment, request, report);
    score.runs += experiment.effort().runs;
    return report;
  }

  Site site_;
  bool only_tip_;
  std::vector<std::string> line_;
  Project project_;
  std::size_t tip_ = 0;
};

}  // namespace
}  // namespace cubisect::nightly_simulation

int main(int count, char** arguments) {
  using namespace cubisect::nightly_simulation;
  const int years = count > 1 ? std::stoi(arguments[1]) : 5;
  const int first_seed = count > 2 ? std::stoi(arguments[2]) : 1;
  Score score;
  for (int seed = first_seed; seed < first_seed + years; ++seed) {
    std::string folder = fs::temp_directory_path() / "cubisect-nights-XXXXXX";
    Year(mkdtemp(folder.data()), seed, count > 3).live(score);
    fs::remove_all(folder);
    fmt::print("after {} years: {} of {} steps found on their first night, {} false alarms, {:.1f} runs a night\n",
               seed - first_seed + 1, score.found, score.planted, score.false_alarms,
               static_cast<double>(score.runs) / (seed - first_seed + 1) / nights);
    std::fflush(stdout);
  }
  return score.false_alarms <= years && score.found >= 0.99 * score.planted && score.runs <= 30 * nights * years ? 0
                                                                                                                 : 1;
}
