#include <gtest/gtest.h>

#include <algorithm>

#include "tests/unit/narrow/fake_commit.hpp"

namespace cubisect::narrow {
namespace {

double chance_of(const std::vector<Need>& needs, std::size_t hunk, std::size_t needed) {
  return std::ranges::find_if(needs, [&](const Need& need) { return need.hunk == hunk && need.needed == needed; })
      ->chance;
}

TEST(LikelyNeeds, AUseNeedsItsNewDeclarationAndAGoneDeclarationNeedsItsUsesGone) {
  const std::vector<Hunk> hunks{
      {.file = "a.h", .removed = "int old_limit = 3;\n", .added = "float* cached(int n);\n"},
      {.file = "b.cu", .added = "  return cached(2);\n"},
      {.file = "c.cu", .removed = "  use(old_limit);\n", .added = "  use(3); // not cached\n"}};
  const auto needs = likely_needs(hunks, "int old_limit = 3; use(old_limit);", "float* cached(int n); use(3);");
  EXPECT_GT(chance_of(needs, 1, 0), 0.8);
  EXPECT_GT(chance_of(needs, 0, 2), 0.8);
  EXPECT_LT(chance_of(needs, 0, 1), 0.1);
  EXPECT_LT(chance_of(needs, 2, 0), 0.1);
}

TEST(LikelyNeeds, BracketsGoInPairsAndAnIncludeNeedsItsFile) {
  const std::vector<Hunk> hunks{{.file = "a.cu", .added = "#include \"gain.hpp\"\n"},
                                {.file = "a.cu", .added = "if (ready) {\n"},
                                {.file = "a.cu", .added = "}\n"},
                                {.kind = HunkKind::added_file, .file = "math/gain.hpp"}};
  const auto needs = likely_needs(hunks, "ready", "");
  EXPECT_GT(std::min({chance_of(needs, 1, 2), chance_of(needs, 2, 1), chance_of(needs, 0, 3)}), 0.8);
  EXPECT_LT(chance_of(needs, 0, 1), 0.1);
}

TEST(Narrowing, FindsEachKindOfGuiltWithAPatchThatBuildsAndWasMeasured) {
  for (const Guilt guilt : {Guilt::one, Guilt::added_up, Guilt::only_together, Guilt::either}) {
    for (const bool in_the_code : {false, true}) {
      SCOPED_TRACE(testing::Message() << static_cast<int>(guilt) << " " << in_the_code);
      FakeCommit commit({.guilt = guilt, .guilt_is_in_the_code = in_the_code, .max_builds = 40}, 1);
      const Narrowed result = narrow_hunks(commit.question, commit);
      EXPECT_TRUE(result.is_finished);
      EXPECT_EQ(result.guilty, commit.guilty);
      EXPECT_TRUE(lies_in(result.guilty, result.undone));
      EXPECT_TRUE(commit.has_proved(result));
      EXPECT_NEAR(result.level.value_or(Slowness{1}).value, 0, 0.15);
    }
  }
}

TEST(Narrowing, BlamesNoMoreHunksWhereTheBaseItselfHasGotSlower) {
  for (const Guilt guilt : {Guilt::one, Guilt::added_up}) {
    FakeCommit commit({.guilt = guilt, .max_builds = 40, .floor = 0.25}, 1);
    const Narrowed result = narrow_hunks(commit.question, commit);
    EXPECT_TRUE(result.is_finished);
    EXPECT_EQ(result.guilty, commit.guilty);
  }
}

TEST(Narrowing, RecoversFromOneWrongLevel) {
  int inexact = 0;
  for (int misplaced = 0; misplaced < 6; ++misplaced) {
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
      FakeCommit commit({.max_builds = 60, .misplaced = misplaced}, seed);
      const Narrowed result = narrow_hunks(commit.question, commit);
      EXPECT_TRUE(lies_in(commit.guilty, result.guilty)) << misplaced << " " << seed;
      inexact += result.is_finished && result.guilty == commit.guilty ? 0 : 1;
    }
  }
  EXPECT_LE(inexact, 3);
}

TEST(Narrowing, BlamesNoHunkJustForChangingTheCode) {
  FakeCommit commit({.innocents_in_the_code = 1}, 2);
  EXPECT_EQ(narrow_hunks(commit.question, commit).guilty, commit.guilty);
}

TEST(Narrowing, NorOneThatTheGuiltyHunkNeeds) {
  FakeCommit commit({.innocents_in_the_code = 1}, 2);
  commit.needs = {{commit.guilty._Find_first(), commit.in_the_code._Find_first()}};
  EXPECT_EQ(narrow_hunks(commit.question, commit).guilty, commit.guilty);
}

TEST(Narrowing, KeepsHunksThatNeedEachOtherTogether) {
  FakeCommit commit({.max_builds = 40}, 3);
  const std::size_t one = commit.guilty._Find_first();
  const std::size_t other = (one + 17) % commit.question.hunks;
  commit.needs = {{one, other}, {other, one}};
  const Narrowed result = narrow_hunks(commit.question, commit);
  EXPECT_EQ(result.guilty, HunkSet().set(one).set(other));
  EXPECT_TRUE(commit.has_proved(result));
}

TEST(Narrowing, AnyBudgetGivesASetThatHoldsTheGuiltyHunkAndGoesOnWithNoBuildTwice) {
  FakeCommit whole({}, 4);
  std::ignore = narrow_hunks(whole.question, whole);
  for (int budget = 0; budget < 8; ++budget) {
    FakeCommit commit({.max_builds = budget}, 4);
    const Narrowed result = narrow_hunks(commit.question, commit);
    EXPECT_LE(std::ssize(commit.built), 2 + budget);
    EXPECT_TRUE(result.was_stopped && !result.is_finished);
    EXPECT_TRUE(lies_in(commit.guilty, result.guilty));
    EXPECT_TRUE(!result.level || commit.has_proved(result));

    commit.max_builds = 40;
    EXPECT_EQ(narrow_hunks(commit.question, commit).guilty, commit.guilty);
    EXPECT_LE(commit.built.size(), whole.built.size() + 2);
  }
}

}  // namespace
}  // namespace cubisect::narrow
