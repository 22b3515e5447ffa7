// How long the traccc preset takes to plan every commit of a history whose graph has been read.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "tests/unit/flags/support.hpp"

namespace cubisect::flags::testing {
namespace {

using Nodes = std::vector<git::CommitGraph::GraphNode>;

Recipe traccc_recipe() {
  return load(R"({"include": ["traccc"], "build": [
    {"name": "configure", "command": ["cmake", "-S", "{source}", "-B", "{build}", "-DTRACCC_BUILD_CUDA=ON"]},
    {"name": "compile", "command": ["cmake", "--build", "{build}", "-j", "{jobs}"]}]})");
}

void plan_all(benchmark::State& state, const Nodes& nodes) {
  const Recipe recipe = traccc_recipe();
  while (state.KeepRunning()) {
    // A new graph each time, so that its ancestry walks are timed too.
    state.PauseTiming();
    git::CommitGraph graph;
    graph.add(nodes);
    state.ResumeTiming();
    for (const auto& node : nodes) {
      benchmark::DoNotOptimize(plan(recipe, GraphFacts(graph, node.commit), "throughput"));
    }
  }
  state.counters["commits"] = static_cast<double>(nodes.size());
}

void traccc(benchmark::State& state) {
  Nodes nodes;
  for (const TracccCommit& row : traccc_history()) {
    nodes.push_back(row.node);
  }
  if (nodes.empty()) {
    state.SkipWithError("set CUBISECT_SHARED_DATA to the folder of the public sample data");
    return;
  }
  plan_all(state, nodes);
}

/// Every tenth commit is a merge, and the preset's own hashes are spread evenly over the line.
void long_history(benchmark::State& state) {
  Nodes nodes(100'000);
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    nodes[index].commit = fmt::format("{:040x}", index);
  }
  const std::vector<NamedRevision> named = named_revisions(traccc_recipe());
  for (std::size_t index = 0; index < named.size(); ++index) {
    nodes[(index + 1) * nodes.size() / (named.size() + 1)].commit = named[index].revision;
  }
  for (std::size_t index = 1; index < nodes.size(); ++index) {
    nodes[index].parents.push_back(nodes[index - 1].commit);
    if (index % 10 == 0) {
      nodes[index].parents.push_back(nodes[index - 5].commit);
    }
  }
  plan_all(state, nodes);
}

BENCHMARK(traccc)->Unit(benchmark::kMillisecond);
BENCHMARK(long_history)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace cubisect::flags::testing
