#include <gmock/gmock.h>

#include "harness/git/patch.hpp"
#include "harness/git/path_filter.hpp"
#include "harness/git/snapshot.hpp"
#include "harness/git/text_search.hpp"

namespace cubisect::git {
namespace {

TEST(PathFilter, TakesWhatItsGlobsMatchAndAllBelow) {
  struct Case {
    std::string glob, path;
    bool taken, may_take_below;
  };
  for (const auto& [glob, path, taken, may_take_below] : std::vector<Case>{{"src/", "src/a/b.cu", true, true},
                                                                           {"./src", "src", true, true},
                                                                           {"src", "src2/a", false, false},
                                                                           {"src/a/b.cu", "src/a", false, true},
                                                                           {"*.cu", "a.cu", true, true},
                                                                           {"*.cu", "src/a.cu", false, false},
                                                                           {"**/*.cu", "a.cu", true, true},
                                                                           {"**/*.cu", "x/y/a.cu", true, true},
                                                                           {"**.cu", "x/y", false, true},
                                                                           {"src/**/a.h", "src/a.h", true, true},
                                                                           {"src/**/a.h", "docs", false, false},
                                                                           {"*/kernels", "fit", false, true},
                                                                           {"*/kernels", "fit/docs", false, false},
                                                                           {".", "anything/at/all", true, true}}) {
    EXPECT_EQ(PathFilter({glob}).takes(path), taken) << glob << " " << path;
    EXPECT_EQ(PathFilter({glob}).may_take_below(path), may_take_below) << glob << " " << path;
  }
}

std::string patched(const std::string& hunks, const std::string& content) {
  return apply_hunks(parse_patch("--- a/f\n+++ b/f\n" + hunks).at(0), content);
}

TEST(Patch, GoesToTheNearestPlaceThatMatches) {
  EXPECT_EQ(patched("@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n", "x\ny\na\nb\nc\n"), "x\ny\na\nB\nc\n");
  EXPECT_EQ(patched("@@ -5,3 +5,3 @@\n a\n-b\n+B\n c\n", "a\nb\nc\na\nb\nc\n"), "a\nb\nc\na\nB\nc\n");
  EXPECT_EQ(patched("@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+b\n", "a"), "b\n");
  EXPECT_EQ(patched("@@ -1,3 +1,3 @@\n a\n\n--- b\n+++ c\n", "a\n\n-- b\n"), "a\n\n++ c\n");
  EXPECT_EQ(patched("@@ -0,0 +1 @@\n+new\n", ""), "new\n");
}

TEST(Patch, RefusesWhatDoesNotFit) {
  EXPECT_THROW(patched("@@ -1,2 +1,2 @@\n a\n-b\n+B\n", "a\nother\n"), SnapshotError);
  EXPECT_THROW(patched("@@ -1 +1,2 @@\n a\n+appended\n", "a\nappended\n"), SnapshotError);
  EXPECT_THROW(patched("@@ -1,2 +1,2 @@\n a\n", "a\nb\n"), SnapshotError);
  EXPECT_THROW((void)parse_patch("just words\n"), SnapshotError);
}

TEST(Patch, ReadsGitsNames) {
  const auto files = parse_patch(
      "diff --git a/my file b/my file\nold mode 100644\nnew mode 100755\n"
      "diff --git \"a/\\303\\251\" \"b/\\303\\251\"\nnew file mode 100644\n"
      "diff --git a/old b/brand new\nrename from old\nrename to brand new\n");
  ASSERT_EQ(files.size(), 3U);
  EXPECT_THAT(files[0], testing::FieldsAre("my file", "my file", false, "100755", testing::IsEmpty()));
  EXPECT_THAT(files[1], testing::FieldsAre("", "\303\251", false, "100644", testing::IsEmpty()));
  EXPECT_THAT(files[2], testing::FieldsAre("old", "brand new", false, std::nullopt, testing::IsEmpty()));
}

TEST(WebUrl, LosesCredentialsAndTransport) {
  for (const char* remote : {"https://host.example/team/code", "https://name:p@ss/word@host.example/team/code.git/",
                             "git@host.example:team/code.git", "ssh://git@host.example:2222/team/code.git",
                             "https://host.example/team/code.git?token=secret"}) {
    EXPECT_EQ(to_web_url(remote), "https://host.example/team/code") << remote;
  }
  EXPECT_EQ(to_web_url("http://host.example:8080/code"), "http://host.example:8080/code");
  for (const char* remote : {"/srv/code.git", "../code", "file:///srv/a@b/code"}) {
    EXPECT_EQ(to_web_url(remote), std::nullopt) << remote;
  }
}

TEST(TextSearch, MatchesWholeWords) {
  EXPECT_TRUE(mentions_word("fit_all(); fit<<<1, 1>>>()", "fit"));
  EXPECT_TRUE(mentions_word("fit", "fit"));
  EXPECT_FALSE(mentions_word("refit fit2 fit_all", "fit"));
}

}  // namespace
}  // namespace cubisect::git
