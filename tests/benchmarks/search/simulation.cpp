// Drives the real search and test over simulated histories, and prints the tables of docs/figures.md.
// Usage: search_simulation [TRIALS [FIRST_SEED [TEXT]]]; TEXT picks the rows whose name holds it.
// Exits 1 if a row misses its target.

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "harness/stats/estimate.hpp"
#include "harness/stats/paired_test.hpp"
#include "tests/benchmarks/search/world.hpp"

namespace cubisect::search::fake {
namespace {

constexpr double claimed_coverage_percent = 95;

struct Settings {
  int trials = 1000;
  std::uint64_t first_seed = 1;
  std::string only;
};

/// A row and its targets, where it has any.
struct Row {
  Scenario scenario;
  std::optional<double> right_percent;
  std::optional<double> builds;
  std::optional<double> runs;
  double innocent_percent = 1;
};

const std::vector<Row> bisect_rows{
    {{"+3%, H100 noise", Noise::gpu, 1.03}, 99.5, 9, 30},
    {{"+15%, noise 5%", Noise::normal, 1.15}, 99, 9, 90},
    {{"+5%, noise 5%", Noise::normal, 1.05}, 97, 9, 500},
    {{"no change, noise 5%", Noise::normal, 1, 0}, 99, 2, 80},
    {{"no change, 200 watched kernels, H100 noise", Noise::gpu_kernels, 1, 0}, 99, 2, 40},
    {{"two steps of +15%, noise 5%", Noise::normal, 1.15, 2}, 97, 15, 250},
    {{"+15%, noise 5%, 3 runs in 10 are 35% slower", Noise::two_speeds, 1.15}, 97, 9, 420},
    {{"+15%, noise 5%, drift of 1% a run and a jump of 35%", Noise::drifting, 1.15}, 99, 9, 110},
    {{"+15%, noise 5%, a fifth of commits do not build", Noise::normal, 1.15, 1, 0.2}, 99, 14, 120},
    {{"+15%, noise 5%, a hint that fits one commit in eight", Noise::normal, 1.15, 1, 0, Hint::right}, 99, 7},
    {{"+15%, noise 5%, a wrong hint", Noise::normal, 1.15, 1, 0, Hint::wrong}, 99},
    {{"+5%, noise 0.3%, 1 run in 20 is 2 to 10 times slower", Noise::wild, 1.05}},
    {{"a slope: every commit +0.2%, H100 noise", Noise::gpu, 1.002, last_commit}},
    {{"+5%, noise 0.2%, each build off by 1%", Noise::builds, 1.05}, 93, 14, {}, 3},
    {{"no change, noise 0.2%, each build off by 1%", Noise::builds, 1, 0}},
};

/// Each row that searches again, as right as before, where the compiler can guide; and the first where it helps most,
/// or misleads.
std::vector<Row> guided_rows() {
  std::vector<Row> rows;
  const auto add = [&](Row row, Code code, const char* name, std::optional<double> builds) {
    row.scenario.name = fmt::format("{}; code changes in {}", row.scenario.name, name);
    row.scenario.code = code;
    rows.push_back({row.scenario, row.right_percent, builds, row.runs, row.innocent_percent});
  };
  Row first = bisect_rows.front();
  add(first, Code::culprit, "the culprit alone", 4);
  add(first, Code::every_commit, "every commit", 9);
  add(first, Code::inputs_only, "none, and inputs in the culprit", 7);
  first.runs.reset();
  add(first, Code::none, "none, nor inputs in the culprit", 11);
  add(first, Code::others, "2 or 3 others", 11);
  for (const Row& row : bisect_rows) {
    const Scenario& plain = row.scenario;
    if ((plain.steps > 0 || plain.noise == Noise::builds) && plain.steps < last_commit && plain.hint == Hint::none) {
      const bool is_simple = plain.steps == 1 && plain.broken_share == 0 && plain.noise != Noise::builds;
      add(row, Code::few, "1 or 2 more", is_simple ? 5 : row.builds);
    }
  }
  return rows;
}

const std::vector<Scenario> compare_rows{
    {"compare no change, H100 noise", Noise::gpu, 1},
    {"compare +3%, H100 noise", Noise::gpu, 1.03},
    {"compare no change, noise 5%", Noise::normal, 1},
    {"compare +2%, noise 5%", Noise::normal, 1.02},
    {"compare +4%, noise 5%", Noise::normal, 1.04},
    {"compare +15%, noise 5%", Noise::normal, 1.15},
    {"compare no change, noise 5%, 3 runs in 10 are 35% slower", Noise::two_speeds, 1},
    {"compare no change, noise 5%, drift and a jump", Noise::drifting, 1},
    {"compare no change, noise 0.3%, 1 run in 20 is 2 to 10 times slower", Noise::wild, 1},
    {"compare noise 0.3%, 1 run in 5 of the head takes twice as long", Noise::slow_runs, 1.2},
};

struct Share {
  int hits = 0;
  int count = 0;

  void add(bool hit) {
    hits += hit ? 1 : 0;
    ++count;
  }
  [[nodiscard]] double percent() const { return 100.0 * hits / count; }
  [[nodiscard]] std::string text() const { return count > 0 ? fmt::format("{:.1f}%", percent()) : "-"; }
};

bool covers(const std::optional<Interval>& interval, double ratio) {
  return interval && interval->low <= ratio && ratio <= interval->high;
}

std::string with_target(const std::string& figure, const std::optional<double>& target) {
  return target ? fmt::format("{} ({})", figure, *target) : figure;
}

/// Where each step is below the threshold, the truth is a slope with nobody named.
bool is_slope(const SearchResult& result) {
  return result.verdict == BisectVerdict::range && result.culprits.empty() && result.ranges.size() == 1 &&
         result.ranges.front().why == Why::slope;
}

bool report_bisects(const Row& row, const Settings& settings) {
  const bool slope = row.scenario.steps == last_commit;
  Share right;
  Share innocent;
  Share covered;
  std::vector<double> builds;
  std::vector<double> runs;
  for (int trial = 0; trial < settings.trials; ++trial) {
    World world(row.scenario, settings.first_seed + trial);
    const Ending ending = world.bisect();
    right.add(slope ? is_slope(ending.result) : world.is_right(ending.result));
    bool named_innocent = false;
    for (const auto& culprit : ending.result.culprits) {
      if (!slope && world.is_planted(std::stoi(culprit.commit))) {
        covered.add(culprit.change.metric == world.metric() &&
                    covers(culprit.change.interval, world.step_at(std::stoi(culprit.commit))));
      } else {
        named_innocent = true;
      }
    }
    innocent.add(named_innocent);
    builds.push_back(ending.builds);
    runs.push_back(ending.runs);
  }
  const double median_builds = stats::median(builds);
  const double median_runs = stats::median(runs);
  const bool met = right.percent() >= row.right_percent.value_or(0) && innocent.percent() <= row.innocent_percent &&
                   (covered.count == 0 || covered.percent() >= claimed_coverage_percent) &&
                   median_builds <= row.builds.value_or(median_builds) && median_runs <= row.runs.value_or(median_runs);
  fmt::print("| {} | {} | {} | {} | {} | {} |{}\n", row.scenario.name, with_target(right.text(), row.right_percent),
             with_target(fmt::to_string(median_builds), row.builds), with_target(fmt::to_string(median_runs), row.runs),
             innocent.text(), covered.text(), met ? "" : " MISSED");
  return met;
}

bool report_compares(const Scenario& scenario, const Settings& settings) {
  Share slower;
  Share same;
  Share covered;
  std::vector<double> runs;
  for (int trial = 0; trial < settings.trials; ++trial) {
    World world(scenario, settings.first_seed + trial);
    const auto comparison = world.compare_ends();
    slower.add(comparison.outcome == Change::slower);
    same.add(comparison.outcome == Change::same);
    // A verdict of `same` is about the usual run, and slow runs may not have come at all.
    if (scenario.noise != Noise::slow_runs || comparison.outcome == Change::slower) {
      covered.add(covers(comparison.find(world.metric())->interval, scenario.ratio));
    }
    runs.push_back(comparison.runs);
  }
  const bool met = covered.percent() >= claimed_coverage_percent;
  fmt::print("| {} | {} | {} | {} | {} |{}\n", scenario.name, slower.text(), same.text(), stats::median(runs),
             covered.text(), met ? "" : " MISSED");
  return met;
}

bool report(const Settings& settings) {
  const auto picked = [&](const Scenario& scenario) { return scenario.name.find(settings.only) != std::string::npos; };
  bool met = true;
  fmt::print("| scenario | right | builds | runs | innocent named | interval covers |\n|---|---|---|---|---|---|\n");
  std::vector<Row> rows = bisect_rows;
  std::ranges::move(guided_rows(), std::back_inserter(rows));
  for (const Row& row : rows) {
    met = (!picked(row.scenario) || report_bisects(row, settings)) && met;
  }
  fmt::print("\n| scenario | slower | same | runs | interval covers |\n|---|---|---|---|---|\n");
  for (const Scenario& scenario : compare_rows) {
    met = (!picked(scenario) || report_compares(scenario, settings)) && met;
  }
  return met;
}

}  // namespace
}  // namespace cubisect::search::fake

int main(int argc, char** argv) {
  const std::span arguments(argv, argc);
  cubisect::search::fake::Settings settings;
  settings.trials = argc > 1 ? std::max(1, std::stoi(arguments[1])) : settings.trials;
  settings.first_seed = argc > 2 ? std::stoull(arguments[2]) : settings.first_seed;
  settings.only = argc > 3 ? arguments[3] : "";
  return cubisect::search::fake::report(settings) ? 0 : 1;
}
