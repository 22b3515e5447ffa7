#include "harness/investigate/nightly.hpp"

#include <algorithm>
#include <set>

#include "harness/investigate/tip_check.hpp"
#include "harness/results/findings.hpp"

namespace cubisect::investigate {
namespace {

/// Of --max-time; the rest is for the checks, which a long backlog would otherwise put off for ever.
constexpr double share_for_sweeping = 0.7;

/// How many commits of the line the series' last `sweep --new` dealt with; after a force-push, those that are left.
std::optional<std::size_t> swept_before(Experiment& experiment, const Series& series,
                                        const std::vector<std::string>& line) {
  const git::Repository& repository = experiment.project().repository();
  const auto last = db::find_last_sweep(experiment.stored(), series);
  if (!last || !repository.try_resolve(last->tip)) {
    return std::nullopt;
  }
  const std::size_t gained = repository.graph({last->tip}).first_parent_line(last->tip, line.back()).size();
  return gained < line.size() ? std::optional(line.size() - gained) : std::nullopt;
}

/// How many commits of the line lead up to the series' newest result.
std::optional<std::size_t> measured_before(Experiment& experiment, const Series& series,
                                           const std::vector<std::string>& line) {
  std::set<std::string> measured;
  for (const Point& point : db::read_history(experiment.stored(), series, [](const auto&) { return false; }).points) {
    measured.insert(point.commit.hash);
  }
  const auto newest =
      std::find_if(line.rbegin(), line.rend(), [&](const auto& hash) { return measured.contains(hash); });
  return newest == line.rend() ? std::nullopt : std::optional<std::size_t>(line.rend() - newest);
}

/// Before anything is measured, lest a night that is cut off take its own results for those of an earlier one.
void note_where_it_starts(Experiment& experiment, const Series& series, const NightlyRequest& request) {
  const std::string& tip = request.sweep.tip;
  auto cleared =
      request.cleared.empty() ? db::find_cleared_tip(experiment.stored(), series) : db::ClearedTip{request.cleared};
  if (!cleared) {
    const auto line = experiment.project().repository().graph({tip}).first_parent_line(std::nullopt, tip);
    cleared = {line[measured_before(experiment, series, line).value_or(line.size()) - 1]};
  }
  db::set_cleared_tip(experiment.store(), series, *cleared);
  const auto parents = experiment.project().commit_record(request.sweep.commits.front()).parents;
  if (!parents.empty() && !db::find_last_sweep(experiment.stored(), series)) {
    db::set_last_sweep(experiment.store(), series, {parents.front(), std::time(nullptr)});
  }
}

}  // namespace

std::vector<std::string> new_commits(Experiment& experiment, const std::string& tip, bool only_tip) {
  const auto line = experiment.project().repository().graph({tip}).first_parent_line(std::nullopt, tip);
  std::vector<search::SeriesProgress> all;
  for (const flags::Target& target : experiment.project().targets()) {
    const Series series = experiment.series(target);
    search::SeriesProgress& progress = all.emplace_back(search::SeriesProgress{swept_before(experiment, series, line)});
    progress.done = progress.done ? progress.done : measured_before(experiment, series, line);
    for (const Series& other : progress.done ? std::vector<Series>() : db::all_series(experiment.stored())) {
      if (other.benchmark == series.benchmark) {
        progress.done_by_others = std::max(progress.done_by_others, swept_before(experiment, other, line));
      }
    }
  }
  std::vector<std::string> commits;
  std::ranges::transform(search::new_positions(line.size(), all, only_tip), std::back_inserter(commits),
                         [&](std::size_t position) { return line[position]; });
  return commits;
}

search::NightlyReport run_nightly(Experiment& experiment, const NightlyRequest& request) {
  SweepRequest sweeping = request.sweep;
  sweeping.end = request.only_new ? db::LineEnd::tip : db::LineEnd::anywhere;
  sweeping.share_of_time = request.check ? share_for_sweeping : 1;
  std::vector<Series> started;
  for (const flags::Target& target :
       request.only_new && !sweeping.dry_run ? experiment.project().targets() : std::vector<flags::Target>()) {
    note_where_it_starts(experiment, started.emplace_back(experiment.series(target)), request);
  }
  search::NightlyReport report{sweep(experiment, sweeping)};
  // Where tonight's tip gained or lost its stage marks, the other series goes on from the same place.
  for (std::size_t n = 0; n < started.size(); ++n) {
    const Series& series = report.sweep.series[n].series;
    if (const auto cleared = db::find_cleared_tip(experiment.stored(), started[n]);
        cleared && series != started[n] &&
        (!request.cleared.empty() || !db::find_cleared_tip(experiment.stored(), series))) {
      db::set_cleared_tip(experiment.store(), series, *cleared);
    }
  }
  if (request.check) {
    std::vector<Series> series;
    std::ranges::transform(experiment.project().targets(), std::back_inserter(series),
                           [&](const flags::Target& target) { return experiment.series(target); });
    results::require_known_metrics(experiment.stored(), series, {.metrics = request.criteria.watch});
  }
  for (const flags::Target& target : sweeping.dry_run ? std::vector<flags::Target>() : experiment.project().targets()) {
    if (request.check) {
      check_tip(experiment, target, request, report);
    } else if (experiment.effort().runs > 0) {
      results::keep_ids_near(experiment.project(), experiment.store(), experiment.series(target), sweeping.commits,
                             request.criteria);
    }
  }
  experiment.store_failures();
  report.unfinished = experiment.deadline().passed() || report.sweep.has(SweepStatus::pending);
  report.sweep.effort = experiment.effort();
  return report;
}

void close_nightly(Experiment& experiment, const NightlyRequest& request, const search::NightlyReport& report) {
  if (!request.only_new || request.sweep.dry_run) {
    return;
  }
  const UnixTime now = std::time(nullptr);
  experiment.store().atomically([&] {
    for (const auto* raised : {&report.wrong, &report.regressions}) {
      for (const Finding& finding : *raised) {
        db::mark_raised(experiment.store(), finding.id);
      }
    }
    for (const search::Clearance& clearance : report.clearances) {
      if (report.clears(clearance)) {
        const std::string& tip = request.sweep.commits.back();
        db::set_cleared_tip(experiment.store(), clearance.series, {tip, tip, now});
      }
    }
    for (const flags::Target& target :
         report.unfinished ? std::vector<flags::Target>() : experiment.project().targets()) {
      db::set_last_sweep(experiment.store(), experiment.series(target), {request.sweep.tip, now});
    }
  });
}

}  // namespace cubisect::investigate
