#pragma once

#include <string>
#include <vector>

#include "harness/git/repository.hpp"
#include "harness/model/hunk.hpp"
#include "harness/model/side.hpp"

namespace cubisect::git {

/// The difference between two commits, as hunks that can each be undone alone.
class SplitDiff {
 public:
  SplitDiff(const Repository& repository, const std::string& before, const std::string& after);

  /// By file, and in each from the top.
  [[nodiscard]] const std::vector<Hunk>& hunks() const { return hunks_; }

  /// What turns the newer commit into one that has only the hunks that are `kept`.
  [[nodiscard]] FileEdits edits(const std::vector<bool>& kept) const;

 private:
  struct ChangedFile {
    FileEdits::Edit before;
    FileEdits::Edit after;
    std::size_t first = 0;  ///< Of its hunks.
    std::size_t end = 0;
  };

  [[nodiscard]] std::string text_with(const ChangedFile& file, const std::vector<bool>& kept) const;

  const Repository& repository_;
  std::string after_;
  std::vector<Hunk> hunks_;
  std::vector<ChangedFile> files_;
};

/// Makes that commit, in memory. The same edits give the same hash.
std::string commit_edits(const Repository& repository, const FileEdits& edits);

/// As `git diff --binary` prints it.
[[nodiscard]] std::string patch_text(const Repository& repository, const std::string& before, const std::string& after);

/// Whether `git apply` would take that patch at another commit.
[[nodiscard]] bool applies_at(const Repository& repository, const std::string& before, const std::string& after,
                              const std::string& other);

}  // namespace cubisect::git
