#include "harness/git/commit_graph.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>

namespace cubisect::git {
namespace {

using testing::ElementsAre;

TEST(CommitGraph, FollowsFirstParentsAndLeavesTheBaseOut) {
  CommitGraph graph;
  graph.add({{"merge", {"b", "side"}}, {"side", {"a"}}, {"b", {"a"}}, {"a", {"beyond the cut"}}, {"orphan", {}}});
  EXPECT_THAT(graph.first_parent_line(std::nullopt, "merge"), ElementsAre("a", "b", "merge"));
  EXPECT_THAT(graph.first_parent_line("side", "merge"), ElementsAre("b", "merge"));
  EXPECT_THAT(graph.first_parent_line("merge", "b"), ElementsAre());
  EXPECT_THAT(graph.all_commits("b", "merge"), ElementsAre("side", "merge"));
  EXPECT_THAT(graph.parents("a"), ElementsAre());
  EXPECT_EQ(graph.merge_base("b", "side"), "a");
  EXPECT_EQ(graph.merge_base("b", "orphan"), std::nullopt);
  EXPECT_THROW((void)graph.parents("unknown"), std::out_of_range);
}

TEST(CommitGraph, AgreesWithSetsOfAncestorsAsItGrows) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    CommitGraph graph;
    std::map<std::string, std::set<std::string>> ancestors;
    for (int batch = 0; batch < 3; ++batch) {
      std::vector<CommitGraph::GraphNode> nodes(10);
      for (CommitGraph::GraphNode& node : nodes) {
        const std::size_t older = ancestors.size();
        node.commit = std::to_string(older);
        ancestors[node.commit] = {node.commit};
        for (auto count = older == 0 ? 0 : random() % 4; count > 0; --count) {
          node.parents.push_back(std::to_string(random() % older));
          ancestors[node.commit].merge(std::set(ancestors[node.parents.back()]));
        }
      }
      std::ranges::shuffle(nodes, random);
      graph.add(nodes);

      for (const auto& [one, of_one] : ancestors) {
        for (const auto& [other, of_other] : ancestors) {
          ASSERT_EQ(graph.is_ancestor(one, other), of_other.contains(one));
          std::set<std::string> listed = of_one;
          for (const std::string& commit : graph.all_commits(one, other)) {
            ASSERT_TRUE(of_other.contains(commit) && listed.insert(commit).second);
            ASSERT_TRUE(std::ranges::includes(listed, ancestors[commit])) << "a child came before its parent";
          }
          ASSERT_TRUE(std::ranges::includes(listed, of_other));
          const auto base = graph.merge_base(one, other);
          ASSERT_TRUE(!base || (of_one.contains(*base) && of_other.contains(*base)));
          for (const std::string& common : of_one) {
            ASSERT_TRUE(!of_other.contains(common) || (base && (common == base || !ancestors[common].contains(*base))));
          }
        }
      }
    }
  }
}

TEST(CommitGraph, TakesAHistoryDeeperThanTheCallStack) {
  std::vector<CommitGraph::GraphNode> nodes;
  for (int i = 100'000; i > 0; --i) {
    nodes.push_back({std::to_string(i), {std::to_string(i - 1)}});
  }
  CommitGraph graph;
  graph.add(nodes);
  EXPECT_TRUE(graph.is_ancestor("1", "100000"));
  EXPECT_EQ(graph.first_parent_line("1", "100000").size(), 99'999U);
}

}  // namespace
}  // namespace cubisect::git
