#include "harness/explain/class_changes.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "harness/explain/line_match.hpp"

namespace cubisect::explain {
namespace {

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
  const LineCounts before = count_by_line(base);
  const LineCounts after = count_by_line(head);
  const LineMatch match(before, after, hunks);
  for (const auto& [line, counts] : before) {
    const SourceLine later = match.after(line);
    for (const auto& [kind, count] : counts) {
      tallies[kind].before += count;
      tallies[kind].by_line[later] -= count;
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
