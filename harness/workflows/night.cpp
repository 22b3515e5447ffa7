#include "harness/workflows/night.hpp"

#include <algorithm>
#include <set>

#include "harness/workflows/correctness.hpp"
#include "harness/workflows/examiner.hpp"

namespace cubisect::workflows {
namespace {

/// In a noisy series a step shows only once several commits have followed it.
constexpr std::size_t commits_to_look_back = 20;
/// Of --max-time; the rest is for the checks, which a long backlog would otherwise put off for ever.
constexpr double share_for_sweeping = 0.7;

/// How many commits of the line this series has dealt with.
std::size_t commits_done(Lab& lab, const db::Series& series, const std::vector<std::string>& line) {
  const git::Repository& repository = lab.project().repository();
  if (const auto last = db::find_last_sweep(lab.stored(), series); last && repository.try_resolve(last->tip)) {
    // After a force-push, that is what the old and the new branch share.
    const std::size_t gained = repository.graph({last->tip}).first_parent_line(last->tip, line.back()).size();
    if (gained < line.size()) {
      return line.size() - gained;
    }
  }
  std::set<std::string> measured;
  for (const db::Point& point : db::read_history(lab.stored(), series, [](const auto&) { return false; }).points) {
    measured.insert(point.commit.hash);
  }
  const auto newest =
      std::find_if(line.rbegin(), line.rend(), [&](const auto& hash) { return measured.contains(hash); });
  return newest == line.rend() ? line.size() : static_cast<std::size_t>(line.rend() - newest);
}

/// The swept commits that have a result; empty where none has.
changes::Stretch swept_stretch(const changes::Timeline& timeline, const std::vector<std::string>& commits) {
  std::optional<changes::Stretch> stretch;
  for (const std::string& commit : commits) {
    if (const auto index = timeline.index_of(commit)) {
      stretch = {stretch ? stretch->base : std::max<std::size_t>(*index, 1) - 1, *index};
    }
  }
  return stretch.value_or(changes::Stretch{});
}

/// Those that fail a check which the commit before them passed.
void find_wrong_commits(Lab& lab, const Setup& setup, const changes::Timeline& timeline,
                        const std::vector<std::string>& commits, report::NightReport& report) {
  const flags::Checks& checks = flags::find_benchmark(lab.project().recipe(), setup.target.benchmark).benchmark.checks;
  for (const std::string& commit : checks == flags::Checks{} ? std::vector<std::string>() : commits) {
    const auto index = timeline.index_of(commit);
    if (!index) {
      continue;
    }
    const auto runs = db::point_runs(lab.stored(), timeline.point(*index));
    const auto before = *index == 0 ? std::vector<db::Run>() : db::point_runs(lab.stored(), timeline.point(*index - 1));
    const bool same_workload = !before.empty() && !runs.empty() && before.back().workload == runs.back().workload &&
                               !timeline.workload_boundary({*index - 1, *index});
    const auto known = wrong_results({}, {}, before);
    for (const report::WrongResult& wrong :
         wrong_results(checks, same_workload ? before : std::vector<db::Run>(), runs)) {
      if (std::ranges::count(known, wrong.what, &report::WrongResult::what) == 0) {
        report.wrong.push_back({name_of(timeline.history().series), commit, wrong.what});
      }
    }
  }
}

void check_series(Lab& lab, const Setup& setup, const NightRequest& request, report::NightReport& report) {
  Examiner examiner(lab, setup, request.criteria, request.bisect);
  Survey survey = examiner.survey();
  const auto last = db::find_last_sweep(lab.stored(), lab.series(setup));
  const bool nothing_new = request.only_new && last && last->tip == request.sweep.tip;
  if (!nothing_new) {
    find_wrong_commits(lab, setup, survey.timeline, request.sweep.commits, report);
  }

  examiner.examine(survey, swept_stretch(survey.timeline, request.sweep.commits),
                   request.only_new ? commits_to_look_back : 0);
  survey = examiner.survey();
  if (const auto creep = survey.creep(lab.project(), request.baseline);
      creep && creep->entry.change.commit.hash == request.sweep.commits.back()) {
    examiner.examine(*creep);
    survey = examiner.survey();
  }
  keep_ids(lab.store(), survey);

  const changes::Stretch swept = swept_stretch(survey.timeline, request.sweep.commits);
  for (report::ListedChange& listed : survey.listed()) {
    const std::size_t index = survey.timeline.index_of(listed.change.commit.hash).value_or(0);
    if (listed.worse && listed.change.state == changes::state::confirmed && !listed.change.reported) {
      report.regressions.push_back(std::move(listed));
    } else if (swept.overlaps({index - 1, index})) {
      report.others.push_back(std::move(listed));
    }
  }
  std::ranges::copy(examiner.bisections(), std::back_inserter(report.bisections));
}

}  // namespace

std::vector<std::string> new_commits(Lab& lab, const std::string& tip) {
  const auto line = lab.project().repository().graph({tip}).first_parent_line(std::nullopt, tip);
  std::size_t done = line.size() - 1;
  for (const Setup& setup : lab.setups()) {
    done = std::min(done, commits_done(lab, lab.series(setup), line));
  }
  return {line.begin() + static_cast<std::ptrdiff_t>(done), line.end()};
}

report::NightReport run_night(Lab& lab, const NightRequest& request) {
  SweepRequest sweeping = request.sweep;
  sweeping.end = request.only_new ? db::LineEnd::tip : db::LineEnd::anywhere;
  sweeping.share_of_time = request.check ? share_for_sweeping : 1;
  for (const Setup& setup : request.only_new && !sweeping.dry_run ? lab.setups() : std::vector<Setup>()) {
    // Lest a night that is cut off take its own results for those of the last sweep.
    const auto parents = lab.project().commit_record(sweeping.commits.front()).parents;
    if (!parents.empty() && !db::find_last_sweep(lab.stored(), lab.series(setup))) {
      db::set_last_sweep(lab.store(), lab.series(setup), {parents.front(), std::time(nullptr)});
    }
  }
  report::NightReport report{sweep(lab, sweeping)};
  for (const Setup& setup : sweeping.dry_run ? std::vector<Setup>() : lab.setups()) {
    if (request.check) {
      check_series(lab, setup, request, report);
    } else if (lab.runs() > 0) {
      keep_ids(lab.store(), Examiner(lab, setup, request.criteria, false).survey());
    }
  }
  lab.store_failures();
  report.unfinished =
      lab.deadline().passed() || std::ranges::any_of(report.sweep.series, [](const auto& series) {
        return std::ranges::count(series.commits, report::SweepStatus::pending, &report::SweptCommit::status) > 0;
      });
  report.sweep.effort = {lab.builds(), lab.runs()};
  return report;
}

void close_night(Lab& lab, const NightRequest& request, const report::NightReport& report) {
  for (report::ListedChange raised : report.regressions) {
    raised.change.reported = true;
    db::save_change(lab.store(), raised.change);
  }
  if (request.only_new && !report.unfinished && !request.sweep.dry_run) {
    for (const Setup& setup : lab.setups()) {
      db::set_last_sweep(lab.store(), lab.series(setup), {request.sweep.tip, std::time(nullptr)});
    }
  }
}

}  // namespace cubisect::workflows
