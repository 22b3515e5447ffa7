#include "harness/investigate/guilty_hunks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/base/digest.hpp"
#include "harness/base/text.hpp"
#include "harness/investigate/hunk_trials.hpp"
#include "harness/narrow/moves.hpp"
#include "harness/process/files.hpp"
#include "harness/workspace/builder.hpp"
#include "harness/workspace/work_folder.hpp"
#include "harness/workspace/workspace.hpp"

namespace cubisect::investigate {
namespace {

namespace fs = std::filesystem;
using Parts = HunkTrials::Parts;

/// One for each group, or where those are too many, runs of neighbours.
Parts in_parts(const narrow::HunkGroups& groups) {
  Parts parts(std::min(groups.size(), narrow::most_hunks));
  for (std::size_t n = 0; n < groups.size(); ++n) {
    std::ranges::copy(groups[n], std::back_inserter(parts[n * parts.size() / groups.size()]));
  }
  return parts;
}

std::set<std::size_t> hunks_in(const Parts& parts, const narrow::HunkSet& chosen) {
  std::set<std::size_t> hunks;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (chosen[part]) {
      hunks.insert(parts[part].begin(), parts[part].end());
    }
  }
  return hunks;
}

bool touches(const Hunk& hunk, const std::vector<std::string>& files) {
  return std::ranges::any_of(files, [&](const std::string& file) {
    return process::lies_in(file, hunk.file) || process::lies_in(file, hunk.old_file);
  });
}

narrow::Question question_of(const git::Repository& repository, const Slowdown& slowdown, const Parts& parts,
                             const std::vector<std::string>& kernel_inputs) {
  narrow::Question question{.hunks = parts.size()};
  std::vector<Hunk> joined;
  std::set<std::string> files;
  std::string before;
  std::string after;
  for (const std::vector<std::size_t>& part : parts) {
    joined.push_back(slowdown.hunks[part.front()]);
    for (const std::size_t number : part) {
      const Hunk& hunk = slowdown.hunks[number];
      joined.back().removed += number == part.front() ? "" : hunk.removed;
      joined.back().added += number == part.front() ? "" : hunk.added;
      question.compiled[joined.size() - 1] = question.compiled[joined.size() - 1] || touches(hunk, kernel_inputs);
      if (!(hunk.added + hunk.removed).empty() && files.insert(hunk.file).second) {
        before += repository.file_text(slowdown.base.side.commit, hunk.old_file).value_or("") + '\n';
        after += repository.file_text(slowdown.head.side.commit, hunk.file).value_or("") + '\n';
      }
    }
  }
  question.needs = narrow::likely_needs(joined, before, after);
  return question;
}

/// The name and hash of a tip that has moved on from the commit: HEAD, or else a branch.
std::optional<std::pair<std::string, std::string>> later_tip(const git::Repository& repository,
                                                             const std::string& commit) {
  std::vector<std::pair<std::string, std::string>> tips;
  if (const auto head = repository.try_resolve("HEAD")) {
    tips.emplace_back(repository.branch_named("HEAD").value_or("HEAD"), *head);
  }
  std::ranges::copy(repository.branches(), std::back_inserter(tips));
  const auto tip = std::ranges::find_if(
      tips, [&](const auto& one) { return repository.graph({commit, one.second}).is_ancestor(commit, one.second); });
  return tip != tips.end() && tip->second != commit ? std::optional(*tip) : std::nullopt;
}

/// An earlier patch for the commit may still be wanted.
fs::path save_patch(const Project& project, const std::string& commit, const std::string& patch) try {
  const fs::path folder = workspace::claim_work_folder(project.repository(), project.work_dir()) / "logs";
  fs::path file = folder / fmt::format("cubisect-{:.8}.patch", commit);
  if (fs::exists(file) && process::read_file(file) != patch) {
    file = folder / fmt::format("cubisect-{:.8}-{:.6}.patch", commit, digest(patch));
  }
  fs::create_directories(folder);
  process::write_file(file, patch);
  return fs::absolute(file);
} catch (const std::system_error& error) {
  throw workspace::disk_fault(project.work_dir(), error);
}

/// `git apply` passes in silence over files outside the current folder, and leaves a submodule's files as they are.
std::vector<std::string> commands_for(const git::Repository& repository, const Explanation& explanation) {
  const auto git_in = [](const fs::path& folder) {
    const std::string way = fs::proximate(folder);
    return way == "." ? "git" : "git -C " + shell_word(way);
  };
  std::vector<std::string> commands{git_in(repository.root()) + " apply " + shell_word(explanation.patch_file)};
  for (const auto* hunks : {&explanation.hunks, &explanation.dependents}) {
    for (const Hunk& hunk : *hunks) {
      if (hunk.kind != HunkKind::submodule || hunk.removed.empty() || hunk.added.empty()) {
        continue;
      }
      const std::string git = git_in(repository.root() / hunk.file);
      if (repository.is_worktree(explanation.commit)) {
        commands.push_back(git + " stash --include-untracked");
      }
      commands.push_back(git + " checkout " + hunk.removed);
    }
  }
  return commands;
}

void add_patch(const Project& project, const git::SplitDiff& diff, const std::string& patched,
               Explanation& explanation) {
  const git::Repository& repository = project.repository();
  explanation.patch = diff.patch_to(patched);
  explanation.patch_file = save_patch(project, diff.after(), explanation.patch);
  if (diff.is_of_submodule()) {
    explanation.commands = {"git apply " + shell_word(explanation.patch_file)};
    return;
  }
  explanation.commands = commands_for(repository, explanation);
  if (const auto tip = later_tip(repository, explanation.commit)) {
    explanation.tip = tip->first;
    explanation.applies_at_tip = git::applies_at(repository, explanation.commit, patched, tip->second);
  }
}

/// A narrowing's answer, by the numbers of the diff's hunks.
struct GuiltyHunks {
  narrow::Narrowed found{.level = narrow::Slowness{0, 0}};
  std::set<std::size_t> guilty;
  std::set<std::size_t> undone;
  std::string patched;

  /// Whether the patched commit is clearly faster than the base.
  [[nodiscard]] bool overshoots(double least_rise) const {
    return found.level && found.level->value + 2.5 * std::sqrt(found.level->variance) < -least_rise;
  }
};

/// Where it takes runs of groups, it goes on among the groups of the guilty runs.
GuiltyHunks blame_among(narrow::HunkGroups groups, const std::vector<std::string>& kernel_inputs,
                        Experiment& experiment, const Slowdown& slowdown, HunkTrials& trials) {
  GuiltyHunks blame;
  for (bool goes_on = true; goes_on;) {
    const Parts parts = in_parts(groups);
    trials.choose(parts);
    narrow::Question question = question_of(experiment.project().repository(), slowdown, parts, kernel_inputs);
    question.compiles_at_once =
        std::min<std::size_t>(std::stoul(workspace::jobs_for(experiment.options().executor.jobs)), 16);
    question.floor = *blame.found.level;
    question.least_rise = trials.least_rise();
    const narrow::Narrowed found = narrow::narrow_hunks(question, trials);
    blame = {found, hunks_in(parts, found.guilty), hunks_in(parts, found.undone), trials.side_of(~found.undone).commit};
    goes_on = found.is_finished && parts.size() < groups.size() && found.undone.count() < parts.size();
    std::erase_if(groups, [&](const auto& group) { return !blame.undone.contains(group.front()); });
  }
  return blame;
}

bool splits_a_group(const std::set<std::size_t>& hunks, const narrow::HunkGroups& groups) {
  return std::ranges::any_of(groups, [&](const auto& group) {
    const auto inside = std::ranges::count_if(group, [&](std::size_t hunk) { return hunks.contains(hunk); });
    return inside > 0 && inside < std::ssize(group);
  });
}

}  // namespace

void add_guilty_hunks(Experiment& experiment, const Slowdown& slowdown, const git::SplitDiff& diff,
                      const db::Search& search, int max_builds, Explanation& explanation) {
  HunkTrials trials(experiment, slowdown, diff, search, max_builds);
  const std::vector<std::string> inputs = trials.kernel_inputs();
  GuiltyHunks blame =
      blame_among(grouped_by_moves(slowdown.hunks, narrow::MoveSign::same_line), inputs, experiment, slowdown, trials);
  // A call that comes here and goes there is a weak sign, and counts only once work seems to be missing.
  if (auto groups = grouped_by_moves(slowdown.hunks, narrow::MoveSign::same_call);
      blame.found.is_finished && blame.overshoots(trials.least_rise()) && splits_a_group(blame.undone, groups)) {
    blame = blame_among(std::move(groups), inputs, experiment, slowdown, trials);
  }
  for (const std::size_t hunk : blame.undone) {
    (blame.guilty.contains(hunk) ? explanation.hunks : explanation.dependents).push_back(slowdown.hunks[hunk]);
  }
  if (const auto measured = trials.recoveries().find(blame.patched); measured != trials.recoveries().end()) {
    explanation.recovery = measured->second;
  }
  const narrow::Narrowed& found = blame.found;
  explanation.verdict = found.is_finished && !found.is_spread ? ExplainVerdict::found : ExplainVerdict::partial;
  add_patch(experiment.project(), diff, blame.patched, explanation);
  std::vector<std::string>& remarks = explanation.remarks;
  if (blame.overshoots(trials.least_rise())) {
    remarks.emplace_back(
        "That is more than the whole slowdown. Either another hunk is a gain, or the patch leaves out work that the "
        "commit only moved.");
  }
  if (found.was_stopped) {
    remarks.emplace_back(
        experiment.deadline().passed()
            ? "The time ran out; the same command goes on from here."
            : "The builds are spent; the same command goes on from here, and --max-builds allows more.");
    return;
  }
  if (!found.is_finished) {
    remarks.emplace_back(
        "Undoing fewer hunks was not seen to help. Builds of this code may differ in speed by chance, or the machine "
        "may be too noisy for a slowdown of this size.");
  } else if (found.is_spread) {
    remarks.emplace_back("The slowdown is spread over them in parts too small to tell apart, so some may be innocent.");
  }
  db::finish_search(experiment.store(), search.id, std::time(nullptr));
}

}  // namespace cubisect::investigate
