// How often `explain` names exactly the guilty hunks, and in how many builds. Exits with 1 if a row misses its target.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#include "tests/unit/narrow/fake_commit.hpp"

namespace {

using namespace cubisect::narrow;

struct Row {
  const char* name;
  Scenario scenario;
  double least_exact = 0.95;
  std::size_t most_median_builds = SIZE_MAX;
};

bool simulate(const Row& row, int trials) {
  int exact = 0;
  int wrong = 0;
  int unmeasured_claims = 0;
  std::vector<std::size_t> builds;
  std::vector<int> compiles;
  for (int seed = 0; seed < trials; ++seed) {
    FakeCommit commit(row.scenario, seed);
    const Narrowed result = narrow_hunks(commit.question, commit);
    exact += result.is_finished && result.guilty == commit.guilty ? 1 : 0;
    wrong += result.is_finished && !lies_in(result.guilty, commit.guilty) ? 1 : 0;
    unmeasured_claims += (result.level || result.is_finished) && !commit.has_proved(result) ? 1 : 0;
    builds.push_back(commit.built.size());
    compiles.push_back(commit.compiles);
  }
  std::ranges::sort(builds);
  std::ranges::sort(compiles);
  const bool passes =
      exact >= row.least_exact * trials && builds[trials / 2] <= row.most_median_builds && unmeasured_claims == 0;
  fmt::print("{:<46}{:6.1f}%{:9.1f}%{:8}{:6}{:10}{:12}{}\n", row.name, 100.0 * exact / trials, 100.0 * wrong / trials,
             builds[trials / 2], builds[trials * 95 / 100], compiles[trials / 2], unmeasured_claims,
             passes ? "" : "  MISSED");
  return passes;
}

}  // namespace

int main(int count, char** words) {
  const int trials =
      count > 1 ? std::max(1, static_cast<int>(std::strtol(std::span(words, count)[1], nullptr, 10))) : 100;
  const std::vector<Row> rows{
      {"one hunk", {}, 0.95, 12},
      {"two that add up", {Guilt::added_up}},
      {"two, only together", {Guilt::only_together}},
      {"two, either of which does it", {Guilt::either}},
      {"one, which alone changes the code", {Guilt::one, true}, 0.95, 3},
      {"two that add up, in the code", {Guilt::added_up, true}},
      {"two, only together, in the code", {Guilt::only_together, true}},
      {"one among five that change the code", {Guilt::one, true, 4}},
      {"one on the host, and three change the code", {Guilt::one, false, 3}},
      {"one, and no need shows in the text", {.hidden_needs = 1}, 0.85},
      {"one, and builds scatter by 12% of it", {.noise = 0.12}},
  };
  fmt::print("{:<46}{:>7}{:>10}{:>8}{:>6}{:>10}{:>12}\n", fmt::format("40 hunks, {} trials", trials), "exact",
             "innocent", "builds", "p95", "compiles", "unmeasured");
  return std::ranges::count_if(rows, [&](const Row& row) { return !simulate(row, trials); }) == 0 ? 0 : 1;
}
