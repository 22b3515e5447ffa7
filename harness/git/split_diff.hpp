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
  /// Of two commits of the submodule in `folder`, which ends in a slash. `outer` makes a commit that has it.
  SplitDiff(const Repository& repository, const std::string& before, const std::string& after, std::string folder,
            FileEdits outer);

  [[nodiscard]] const std::string& after() const { return after_; }
  [[nodiscard]] bool is_of_submodule() const { return !folder_.empty(); }

  /// By file, and in each from the top.
  [[nodiscard]] const std::vector<Hunk>& hunks() const { return hunks_; }

  /// What turns the newer commit into one that has only the hunks that are `kept`.
  [[nodiscard]] FileEdits edits(const std::vector<bool>& kept) const;

  /// From the newer commit to one that such edits have made, as `git diff --binary` prints it.
  [[nodiscard]] std::string patch_to(const std::string& edited) const;

 private:
  struct ChangedFile {
    FileEdits::Edit before;
    FileEdits::Edit after;
    std::size_t first = 0;  ///< Of its hunks.
    std::size_t end = 0;
  };

  [[nodiscard]] std::string text_with(const ChangedFile& file, const std::vector<bool>& kept) const;

  void split();
  [[nodiscard]] Objects& objects() const;

  const Repository& repository_;
  std::string before_;
  std::string after_;
  std::string folder_;
  FileEdits start_;
  std::vector<Hunk> hunks_;
  std::vector<ChangedFile> files_;
};

/// Makes that commit, in memory. A path may lead into a submodule. The same edits give the same hash.
std::string commit_edits(const Repository& repository, const FileEdits& edits);

/// Whether `git apply` would take that patch at another commit.
[[nodiscard]] bool applies_at(const Repository& repository, const std::string& before, const std::string& after,
                              const std::string& other);

}  // namespace cubisect::git
