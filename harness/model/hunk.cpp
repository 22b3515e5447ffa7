#include "harness/model/hunk.hpp"

#include <algorithm>

namespace cubisect {

SourceLine line_after(const std::vector<Hunk>& hunks, const SourceLine& before) {
  SourceLine after = before;
  for (const Hunk& hunk : hunks) {
    if (hunk.old_file != before.file || hunk.kind == HunkKind::added_file) {
      continue;
    }
    after.file = hunk.file;
    const int offset = before.line - hunk.old_start;
    if (offset >= 0 && offset < hunk.old_lines) {
      return {hunk.file, hunk.lines == 0 ? 0 : hunk.start + std::min(offset, hunk.lines - 1)};
    }
    after.line += offset > 0 ? hunk.lines - hunk.old_lines : 0;
  }
  return after;
}

}  // namespace cubisect
