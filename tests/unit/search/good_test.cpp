#include "harness/search/good.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

namespace cubisect::search {
namespace {

using testing::ElementsAre;

/// Each commit is named by how far back it lies.
std::vector<int> order(int oldest, const std::vector<int>& tagged, const std::vector<Hash>& stored = {}) {
  std::vector<Hash> line;
  std::map<Hash, std::string> tags;
  for (int back = 0; back <= oldest; ++back) {
    line.push_back(std::to_string(back));
    if (std::ranges::count(tagged, back) > 0) {
      tags[line.back()] = "v" + line.back();
    }
  }
  std::vector<int> backs;
  std::ranges::transform(good_candidates(line, stored, tags), std::back_inserter(backs), &GoodCandidate::back);
  return backs;
}

TEST(GoodCandidates, DoubleUpToTheOldestCommit) { EXPECT_THAT(order(20, {0}), ElementsAre(1, 2, 4, 8, 16, 20)); }

TEST(GoodCandidates, AreStoredOnesThenTagsAndLastTheStepsLeaptOver) {
  EXPECT_THAT(order(100, {10, 15}, {"3", "elsewhere"}), ElementsAre(3, 10, 15, 30, 60, 100, 1, 4));
}

TEST(GoodCandidates, DoubleAmongDenseTags) { EXPECT_THAT(order(8, {1, 2, 3, 4, 5, 6, 7, 8}), ElementsAre(1, 2, 4, 8)); }

TEST(GoodCandidates, ApproachAFarTagInSteps) {
  EXPECT_THAT(order(500, {16, 500}), ElementsAre(16, 32, 64, 128, 500, 1, 2, 4, 8));
}

}  // namespace
}  // namespace cubisect::search
