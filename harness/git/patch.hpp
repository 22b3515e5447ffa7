#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Unified diffs. libgit2 applies a hunk only at its very line, which no patch survives over a range of commits.

namespace cubisect::git {

struct PatchHunk {
  std::size_t line = 0;             ///< Where `before` starts, from 0.
  std::vector<std::string> before;  ///< Lines, with their ends.
  std::vector<std::string> after;
  bool starts_with_context = false;
  bool ends_with_context = false;
};

struct FilePatch {
  std::string from;  ///< Empty for a new file.
  std::string to;    ///< Empty for a removed one.
  bool is_copy = false;
  std::optional<std::string> mode;  ///< The new one, such as `100755`.
  std::vector<PatchHunk> hunks;
};

/// Reads what `git diff`, `git format-patch` or `diff -u a/x b/x` wrote. Throws SnapshotError.
[[nodiscard]] std::vector<FilePatch> parse_patch(std::string_view text);

/// Each hunk goes where its context matches exactly, nearest to its own line. Throws SnapshotError.
[[nodiscard]] std::string apply_hunks(const FilePatch& patch, std::string_view content);

}  // namespace cubisect::git
