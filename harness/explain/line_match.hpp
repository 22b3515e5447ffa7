#pragma once

#include <map>
#include <set>
#include <vector>

#include "harness/explain/instruction_classes.hpp"
#include "harness/model/hunk.hpp"

namespace cubisect::explain {

using LineCounts = std::map<SourceLine, ClassCounts>;

/// The hunk that wrote a line of the head, or null.
[[nodiscard]] const Hunk* hunk_that_added(const std::vector<Hunk>& hunks, const SourceLine& line);

/// Where the base's lines are in the head. A diff alone loses a line that was moved, indented or given a comment, so
/// each line that it removes goes to the added one that is most like it, in words and in instructions.
class LineMatch {
 public:
  /// The hunks must outlive it.
  LineMatch(const LineCounts& base, const LineCounts& head, const std::vector<Hunk>& hunks);

  /// As `line_after` for a line that is like none, unless another has taken that place.
  [[nodiscard]] SourceLine after(const SourceLine& before) const;
  /// Whether the commit wrote this line of the head, and the base has none like it.
  [[nodiscard]] bool is_new(const SourceLine& line) const;

 private:
  const std::vector<Hunk>& hunks_;
  std::map<SourceLine, SourceLine> partners_;
  std::set<SourceLine> taken_;
};

}  // namespace cubisect::explain
