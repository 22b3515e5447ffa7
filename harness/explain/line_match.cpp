#include "harness/explain/line_match.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <functional>
#include <sstream>

namespace cubisect::explain {
namespace {

struct EditedLine {
  SourceLine line;
  std::set<std::string> words;
  /// Without the integer arithmetic and the moves, which differ with every choice of registers.
  ClassCounts essence;
};

std::set<std::string> words_of(std::string text) {
  static const RE2 comment(R"(//.*|/\*.*?\*/)", RE2::Latin1);
  static const RE2 word(R"((\w+))", RE2::Latin1);
  RE2::GlobalReplace(&text, comment, " ");
  std::set<std::string> words;
  re2::StringPiece rest(text);
  for (std::string one; RE2::FindAndConsume(&rest, word, &one);) {
    words.insert(one);
  }
  return words;
}

/// Adds those lines of one side of a hunk that have code.
void add_edited(SourceLine line, int count, const std::string& text, const LineCounts& code,
                std::vector<EditedLine>& edited) {
  std::istringstream lines(text);
  for (const int end = line.line + count; line.line < end; ++line.line) {
    std::string one;
    std::getline(lines, one);
    if (const auto counts = code.find(line); counts != code.end()) {
      edited.push_back({line, words_of(one), counts->second});
      std::erase_if(edited.back().essence, [](const auto& entry) { return entry.first.name == other_instructions; });
    }
  }
}

/// From 1 on, the two are taken for one line: they share half their words, or have the same instructions.
double likeness_of(const EditedLine& removed, const EditedLine& added) {
  const auto shared =
      std::ranges::count_if(removed.words, [&](const std::string& word) { return added.words.contains(word); });
  const auto longer = std::max({removed.words.size(), added.words.size(), std::size_t{1}});
  return 2 * static_cast<double>(shared) / static_cast<double>(longer) +
         (!removed.essence.empty() && removed.essence == added.essence ? 1 : 0);
}

}  // namespace

const Hunk* hunk_that_added(const std::vector<Hunk>& hunks, const SourceLine& line) {
  const auto found = std::ranges::find_if(hunks, [&](const Hunk& hunk) {
    return hunk.file == line.file && line.line >= hunk.start && line.line < hunk.start + hunk.lines;
  });
  return found == hunks.end() ? nullptr : &*found;
}

LineMatch::LineMatch(const LineCounts& base, const LineCounts& head, const std::vector<Hunk>& hunks) : hunks_(hunks) {
  std::vector<EditedLine> removed;
  std::vector<EditedLine> added;
  for (const Hunk& hunk : hunks) {
    add_edited({hunk.old_file, hunk.old_start}, hunk.old_lines, hunk.removed, base, removed);
    add_edited({hunk.file, hunk.start}, hunk.lines, hunk.added, head, added);
  }
  // Pairs that are as alike stay in the order of their lines.
  std::multimap<double, std::pair<const SourceLine*, const SourceLine*>, std::greater<>> pairs;
  for (const EditedLine& from : removed) {
    for (const EditedLine& to : added) {
      if (const double likeness = likeness_of(from, to); likeness >= 1) {
        pairs.insert({likeness, {&from.line, &to.line}});
      }
    }
  }
  for (const auto& [likeness, pair] : pairs) {
    if (!partners_.contains(*pair.first) && taken_.insert(*pair.second).second) {
      partners_[*pair.first] = *pair.second;
    }
  }
}

SourceLine LineMatch::after(const SourceLine& before) const {
  if (const auto partner = partners_.find(before); partner != partners_.end()) {
    return partner->second;
  }
  const SourceLine later = line_after(hunks_, before);
  return taken_.contains(later) ? SourceLine{later.file, 0} : later;
}

bool LineMatch::is_new(const SourceLine& line) const {
  return !taken_.contains(line) && hunk_that_added(hunks_, line) != nullptr;
}

}  // namespace cubisect::explain
