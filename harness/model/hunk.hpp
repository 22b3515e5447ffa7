#pragma once

#include <array>
#include <string>
#include <vector>

#include "harness/model/source_line.hpp"

namespace cubisect {

enum class HunkKind { lines, added_file, removed_file, renamed_file, mode, binary, submodule };

/// In the order of HunkKind.
inline constexpr std::array hunk_kind_names{"lines", "added_file", "removed_file", "renamed_file",
                                            "mode",  "binary",     "submodule"};

[[nodiscard]] inline std::string name_of(HunkKind kind) { return hunk_kind_names.at(static_cast<std::size_t>(kind)); }

/// The smallest part of a diff that can be left out: a run of changed lines with no context, or a change to a whole
/// file. Its lines are numbered as `git diff -U0` does: where a side has none, its start is the line before.
struct Hunk {
  HunkKind kind = HunkKind::lines;
  std::string file;
  int start = 0;
  int lines = 0;
  std::string old_file = file;
  int old_start = 0;
  int old_lines = 0;
  std::string removed;  ///< The text; for a submodule, its commit.
  std::string added;
};

/// Where a line of the base is in the head, by all hunks of their diff. One that was rewritten goes to the line that
/// took its place, and one that was only removed keeps its file and gets line 0.
[[nodiscard]] SourceLine line_after(const std::vector<Hunk>& hunks, const SourceLine& before);

}  // namespace cubisect
