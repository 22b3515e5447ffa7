#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <random>
#include <set>
#include <string>

#include "tests/unit/search/fake_project.hpp"

namespace cubisect::search::fake {
namespace {

using testing::ElementsAre;

std::string version_at(const std::set<int>& changes, int commit) {
  return std::to_string(std::distance(changes.begin(), changes.upper_bound(commit)));
}

/// Every commit edits the kernel's file.
Machine compiling(int culprit, const std::set<int>& new_code, const std::string& metric = "kernel/fit/time") {
  return {.run = [=](int commit, int) { return probes::Metrics{{metric, time_of(commit < culprit ? 1000 : 1200)}}; },
          .inputs = [](int commit) { return std::to_string(commit); },
          .code = [=](int commit) { return version_at(new_code, commit); }};
}

TEST(Guide, BuildsOnlyTheEndsTheCulpritAndItsParent) {
  for (const int culprit : {1, 2, 64, 77, 127, 128}) {
    const Ending ending = bisect(Graph(128), 0, 128, compiling(culprit, {culprit}));
    EXPECT_THAT(culprits_of(ending.result), ElementsAre(culprit));
    EXPECT_EQ(ending.builds, culprit == 1 || culprit == 128 ? 3 : 4);
  }
}

TEST(Guide, CompilesNoCommitWhoseInputsAreKnown) {
  Machine machine = compiling(77, {77});
  machine.inputs = [](int commit) { return version_at({20, 77, 90}, commit); };
  EXPECT_EQ(bisect(Graph(128), 0, 128, machine).compiles, 4);
}

TEST(Guide, LeavesItToBuildsWhereThoseAreQuicker) {
  Machine machine = compiling(77, {77});
  machine.compile_costs = {.share_of_build = 1.1, .width = 1};
  const Ending ending = bisect(Graph(128), 0, 128, machine);
  EXPECT_EQ(std::pair(ending.compiles, ending.builds), std::pair(2, 9));
}

TEST(Guide, CompilesLittleWhereEveryCommitChangesTheCodeOrFails) {
  Machine machine = compiling(77, {});
  machine.code = machine.inputs;
  EXPECT_LE(bisect(Graph(128), 0, 128, machine).compiles, 30);
  machine.code = [](int commit) { return commit % 128 == 0 ? std::optional(std::to_string(commit)) : std::nullopt; };
  EXPECT_LE(bisect(Graph(128), 0, 128, machine).compiles, 10);
}

TEST(Guide, FollowsTheKernelBehindAPrintedFigure) {
  Machine machine = compiling(77, {77});
  machine.run = [](int commit, int) {
    const probes::Metric time = time_of(commit < 77 ? 1000 : 1200);
    return probes::Metrics{{"output/time", time}, {"kernel/fit/time", time}, {"kernel/find/time", time_of(5000)}};
  };
  EXPECT_EQ(bisect(Graph(128), 0, 128, machine, {.criteria = {.watch = {"output/time"}}}).builds, 4);
}

TEST(Guide, NeverChangesTheAnswer) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto some = [&](unsigned most) {
    std::set<int> commits;
    std::generate_n(std::inserter(commits, commits.end()), random() % (most + 1), [&] { return 1 + random() % 39; });
    return commits;
  };
  for (int trial = 0; trial < 200; ++trial) {
    const int culprit = 1 + static_cast<int>(random() % 40);
    Machine machine = compiling(culprit, {});
    machine.inputs = [edits = some(30)](int commit) { return version_at(edits, commit); };
    machine.code = [edits = some(12), broken = some(12)](int commit) {
      return broken.contains(commit) ? std::nullopt : std::optional(version_at(edits, commit));
    };
    machine.compile_costs.width = 1 + random() % 16;
    EXPECT_THAT(culprits_of(bisect(Graph(40), 0, 40, machine).result), ElementsAre(culprit)) << trial;
  }
}

}  // namespace
}  // namespace cubisect::search::fake
