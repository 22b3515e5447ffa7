// What `explain` does otherwise for a commit of a dependency.

#include "harness/investigate/inner_explanation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/base/text.hpp"
#include "harness/investigate/guilty_stretches.hpp"
#include "harness/project/bumps.hpp"

namespace cubisect::investigate {

bool names_commit(const InnerPath& inner) { return !inner.empty() && inner.back().range.empty(); }

std::optional<search::Culprit> largest_inner_part(const std::vector<search::Culprit>& parts) {
  if (parts.empty()) {
    return std::nullopt;
  }
  search::Culprit largest =
      std::ranges::max(parts, {}, [](const search::Culprit& part) { return std::abs(log_ratio(part)); });
  if (!names_commit(largest.inner)) {
    return std::nullopt;
  }
  if (parts.size() > 1) {
    largest.remarks.push_back(
        fmt::format("It is the largest of {} guilty parts of {}; `cubisect bisect --explain` has all.", parts.size(),
                    short_hash(largest.commit)));
  }
  return largest;
}

git::SplitDiff hunks_between(const Project& project, const Side& base, const Side& head, const InnerPath& inner) {
  if (!names_commit(inner)) {
    return {project.repository(), base.commit, head.commit};
  }
  const auto& [name, commit, parent, subject, range, is_dropped] = inner.back();
  const std::string folder = folder_of(project, head, inner);
  return {project.repository(), is_dropped ? commit : parent, is_dropped ? parent : commit, folder,
          edits_towards(project, head, folder)};
}

void speak_of_inner(const Project& project, const Side& head, const InnerPath& inner, Explanation& explanation) {
  const InnerCommit& last = inner.back();
  explanation.base = last.is_dropped ? last.commit : last.parent;
  explanation.commit = last.is_dropped ? last.parent : last.commit;
  explanation.label = fmt::format("{}{} {}", last.is_dropped ? "the loss of " : "", last.name, short_hash(last.commit));
  explanation.subject = last.subject;
  const std::string folder = folder_of(project, head, inner);
  const auto shorten = [&](std::string& text) { text.erase(0, text.starts_with(folder) ? folder.size() : 0); };
  for (auto* hunks : {&explanation.hunks, &explanation.dependents}) {
    for (Hunk& hunk : *hunks) {
      shorten(hunk.file);
      shorten(hunk.old_file);
    }
  }
  for (ReasonTable* table : {&explanation.code, &explanation.lines}) {
    for (auto& row : table->rows) {
      for (ReasonValue& cell : row) {
        if (auto* text = std::get_if<std::string>(&cell)) {
          shorten(*text);
        }
      }
    }
  }
  std::erase_if(explanation.reasons, [](const Reason& reason) { return reason.kind == ReasonKind::submodule; });
  explanation.remarks.push_back(
      fmt::format("Its files and its patch are those of {} at {}.", last.name, short_hash(explanation.commit)));
}

}  // namespace cubisect::investigate
