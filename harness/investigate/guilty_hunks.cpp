#include "harness/investigate/guilty_hunks.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "harness/base/text.hpp"
#include "harness/investigate/hunk_trials.hpp"
#include "harness/process/files.hpp"
#include "harness/workspace/builder.hpp"
#include "harness/workspace/work_folder.hpp"
#include "harness/workspace/workspace.hpp"

namespace cubisect::investigate {
namespace {

namespace fs = std::filesystem;
using Parts = HunkTrials::Parts;

/// One for each hunk, or where those are too many, runs of neighbours.
Parts in_parts(const std::vector<std::size_t>& hunks) {
  Parts parts(std::min(hunks.size(), narrow::most_hunks));
  for (std::size_t n = 0; n < hunks.size(); ++n) {
    parts[n * parts.size() / hunks.size()].push_back(hunks[n]);
  }
  return parts;
}

std::vector<std::size_t> hunks_in(const Parts& parts, const narrow::HunkSet& chosen) {
  std::vector<std::size_t> hunks;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (chosen[part]) {
      hunks.insert(hunks.end(), parts[part].begin(), parts[part].end());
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

void add_patch(const Project& project, const git::SplitDiff& diff, const std::string& patched,
               Explanation& explanation) {
  const git::Repository& repository = project.repository();
  explanation.patch = diff.patch_to(patched);
  if (const auto tip = diff.is_of_submodule() ? std::nullopt : later_tip(repository, explanation.commit)) {
    explanation.tip = tip->first;
    explanation.applies_at_tip = git::applies_at(repository, explanation.commit, patched, tip->second);
  }
  try {
    const fs::path file = workspace::claim_work_folder(repository, project.work_dir()) / "logs" /
                          ("cubisect-" + short_hash(diff.after()) + ".patch");
    fs::create_directories(file.parent_path());
    process::write_file(file, explanation.patch);
    explanation.patch_file = process::lies_in(file.native(), fs::current_path().native()) ? fs::proximate(file) : file;
  } catch (const std::system_error& error) {
    throw workspace::disk_fault(project.work_dir(), error);
  }
}

}  // namespace

void add_guilty_hunks(Experiment& experiment, const Slowdown& slowdown, const git::SplitDiff& diff,
                      const db::Search& search, int max_builds, Explanation& explanation) {
  HunkTrials trials(experiment, slowdown, diff, search, max_builds);
  const std::vector<std::string> kernel_inputs = trials.kernel_inputs();
  std::vector<std::size_t> undone(slowdown.hunks.size());
  std::iota(undone.begin(), undone.end(), 0);
  std::vector<std::size_t> guilty;
  narrow::Narrowed found{.level = narrow::Slowness{0, 0}};
  std::string patched;
  // Where it took runs of hunks, it goes on among the hunks of the guilty runs.
  for (bool goes_on = true; goes_on;) {
    const Parts parts = in_parts(undone);
    trials.choose(parts);
    narrow::Question question = question_of(experiment.project().repository(), slowdown, parts, kernel_inputs);
    question.compiles_at_once =
        std::min<std::size_t>(std::stoul(workspace::jobs_for(experiment.options().executor.jobs)), 16);
    question.floor = *found.level;
    question.least_rise = trials.least_rise();
    found = narrow::narrow_hunks(question, trials);
    guilty = hunks_in(parts, found.guilty);
    patched = trials.side_of(~found.undone).commit;
    goes_on = found.is_finished && parts.size() < undone.size() && found.undone.count() < parts.size();
    undone = hunks_in(parts, found.undone);
  }
  for (const std::size_t hunk : undone) {
    (std::ranges::binary_search(guilty, hunk) ? explanation.hunks : explanation.dependents)
        .push_back(slowdown.hunks[hunk]);
  }
  if (const auto measured = trials.recoveries().find(patched); measured != trials.recoveries().end()) {
    explanation.recovery = measured->second;
  }
  explanation.verdict = found.is_finished ? ExplainVerdict::found : ExplainVerdict::partial;
  add_patch(experiment.project(), diff, patched, explanation);
  if (found.was_stopped) {
    explanation.remarks.emplace_back(
        experiment.deadline().passed()
            ? "The time ran out; the same command goes on from here."
            : "The builds are spent; the same command goes on from here, and --max-builds allows more.");
    return;
  }
  if (!found.is_finished) {
    explanation.remarks.emplace_back(
        "Undoing fewer hunks was not seen to help. Builds of this code may differ in speed by chance, or the machine "
        "may be too noisy for a slowdown of this size.");
  }
  db::finish_search(experiment.store(), search.id, std::time(nullptr));
}

}  // namespace cubisect::investigate
