#include "harness/explain/class_changes.hpp"

#include <algorithm>
#include <functional>
#include <map>

namespace cubisect::explain {
namespace {

using LineCounts = std::map<SourceLine, ClassCounts>;

/// The hunk that wrote a line of the head.
const Hunk* hunk_that_added(const std::vector<Hunk>& hunks, const SourceLine& line) {
  const auto found = std::ranges::find_if(hunks, [&](const Hunk& hunk) {
    return hunk.file == line.file &&
           (hunk.kind == HunkKind::added_file || (line.line >= hunk.start && line.line < hunk.start + hunk.lines));
  });
  return found == hunks.end() ? nullptr : &*found;
}

bool is_removed(const std::vector<Hunk>& hunks, const SourceLine& line) {
  return std::ranges::any_of(hunks, [&](const Hunk& hunk) {
    return hunk.old_file == line.file && (hunk.kind == HunkKind::removed_file ||
                                          (line.line >= hunk.old_start && line.line < hunk.old_start + hunk.old_lines));
  });
}

/// A line without the integer arithmetic and the moves, which differ with every choice of registers.
ClassCounts essence_of(ClassCounts counts) {
  std::erase_if(counts, [](const auto& entry) { return entry.first.name == other_instructions; });
  return counts;
}

/// Puts the base's counts on the head's lines. A removed line goes to an added one with the same instructions, as when
/// a function was moved; any other goes by the diff.
LineCounts on_lines_of_head(const LineCounts& base, const LineCounts& head, const std::vector<Hunk>& hunks) {
  std::multimap<ClassCounts, SourceLine> added;
  for (const auto& [line, counts] : head) {
    if (hunk_that_added(hunks, line) != nullptr && !essence_of(counts).empty()) {
      added.emplace(essence_of(counts), line);
    }
  }
  LineCounts moved;
  for (const auto& [line, counts] : base) {
    SourceLine later = line_after(hunks, line);
    if (const auto [first, last] = added.equal_range(essence_of(counts)); first != last && is_removed(hunks, line)) {
      const auto in_place = std::find_if(first, last, [&](const auto& twin) { return twin.second == later; });
      later = added.extract(in_place != last ? in_place : first).mapped();
    }
    for (const auto& [kind, count] : counts) {
      moved[later][kind] += count;
    }
  }
  return moved;
}

/// Picks lines that changed the way that the whole did, until they account for it. The commit's own lines come first,
/// since the compiler also shifts instructions between lines that nobody touched. No hunk gets more than its net
/// change.
std::vector<std::pair<SourceLine, int>> shares_of(int change, const std::map<SourceLine, int>& by_line,
                                                  const std::vector<Hunk>& hunks) {
  struct LineCandidate {
    SourceLine line;
    const Hunk* hunk;
    int size;
  };
  const int sign = change > 0 ? 1 : -1;
  std::vector<LineCandidate> candidates;
  std::map<const Hunk*, int> net;
  for (const auto& [line, difference] : by_line) {
    candidates.push_back({line, hunk_that_added(hunks, line), sign * difference});
    net[candidates.back().hunk] += sign * difference;
  }
  std::ranges::stable_sort(candidates, std::greater{}, [](const LineCandidate& one) {
    const bool was_removed = one.line.line == 0 && !one.line.file.empty();
    return std::pair(one.hunk != nullptr || was_removed, one.size);
  });
  std::vector<std::pair<SourceLine, int>> shares;
  int left = sign * change;
  for (const auto& [line, hunk, size] : candidates) {
    if (const int share = std::min({size, left, hunk != nullptr ? net[hunk] : size}); share > 0) {
      shares.emplace_back(line, sign * share);
      net[hunk] -= share;
      left -= share;
    }
  }
  std::ranges::stable_sort(shares, std::greater{}, [&](const auto& share) { return sign * share.second; });
  return shares;
}

}  // namespace

std::vector<ClassChange> class_changes(const ListedKernel& base, const ListedKernel& head,
                                       const std::vector<Hunk>& hunks) {
  struct ClassTally {
    int before = 0;
    int after = 0;
    std::map<SourceLine, int> by_line;
  };
  std::map<InstructionClass, ClassTally> tallies;
  const LineCounts after = count_by_line(head);
  for (const auto& [line, counts] : on_lines_of_head(count_by_line(base), after, hunks)) {
    for (const auto& [kind, count] : counts) {
      tallies[kind].before += count;
      tallies[kind].by_line[line] -= count;
    }
  }
  for (const auto& [line, counts] : after) {
    for (const auto& [kind, count] : counts) {
      tallies[kind].after += count;
      tallies[kind].by_line[line] += count;
    }
  }
  std::vector<ClassChange> changes;
  for (const auto& [kind, tally] : tallies) {
    if (tally.before != tally.after) {
      changes.push_back({kind, tally.before, tally.after, shares_of(tally.after - tally.before, tally.by_line, hunks)});
    }
  }
  std::ranges::stable_sort(changes, std::greater{}, &ClassChange::weight);
  return changes;
}

}  // namespace cubisect::explain
