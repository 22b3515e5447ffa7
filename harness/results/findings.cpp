#include "harness/results/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "db/comparisons.hpp"
#include "db/results.hpp"
#include "harness/base/error.hpp"
#include "harness/base/secrets.hpp"
#include "harness/project/branches.hpp"
#include "harness/results/rewrites.hpp"
#include "harness/search/clearing.hpp"
#include "harness/stats/watch.hpp"

namespace cubisect::results {
namespace {

/// On either side of a sweep. Even in a noisy series, a step shows long before so many commits have followed it.
constexpr int commits_near_a_sweep = 100;

search::Timeline read_timeline(const Project& project, const db::Store& store, const Series& series, Criteria criteria,
                               const std::vector<std::string>* commits, const std::vector<Finding>& stored) {
  std::set<std::string> found;
  for (const Finding& finding : stored) {
    std::ranges::transform(finding.metrics, std::inserter(found, found.end()), &MovedMetric::metric);
  }
  criteria.watch = watched_globs(project, store, series, criteria.watch);
  const auto wanted = [&](const MetricInfo& metric) {
    return stats::bears_on_verdict(metric.path, criteria.watch) || found.contains(metric.path);
  };
  return {commits != nullptr ? db::read_history_of(store, series, *commits, wanted)
                             : db::read_history(store, series, wanted),
          criteria};
}

/// The first measured commit at or after a revision.
std::size_t place_of(const Project& project, const search::Timeline& timeline, const std::string& revision) {
  const auto hash = project.has_repository() ? project.repository().try_resolve(revision) : std::nullopt;
  for (std::size_t n = 0; n < timeline.size(); ++n) {
    const Commit& commit = timeline.point(n).commit;
    const bool reached =
        hash ? project.repository().try_resolve(commit.hash) && project.repository().is_ancestor(*hash, commit.hash)
             : commit.hash.starts_with(revision) || std::ranges::count(commit.tags, revision) > 0;
    if (reached) {
      return n;
    }
  }
  if (!hash) {
    throw Error(fmt::format("--baseline {} is no revision that is known here", revision),
                "name a tag or a commit of the swept branch");
  }
  return timeline.size();
}

/// The first measured commit at or after the last tag that is older than the newest one.
std::optional<std::size_t> last_tag(const Project& project, const search::Timeline& timeline) {
  const std::string& tip = timeline.point(timeline.size() - 1).commit.hash;
  if (project.has_repository() && project.repository().try_resolve(tip)) {
    std::set<std::string> tagged;
    for (const git::Tag& tag : project.repository().tags()) {
      tagged.insert(tag.commit);
    }
    if (tagged.empty()) {
      return std::nullopt;
    }
    std::size_t first_after = timeline.size() - 1;
    const auto line = project.repository().graph({tip}).first_parent_line(std::nullopt, tip);
    for (const std::string& commit : line | std::views::reverse | std::views::drop(1)) {
      first_after = timeline.index_of(commit).value_or(first_after);
      if (tagged.contains(commit)) {
        return first_after;
      }
    }
    return std::nullopt;
  }
  for (std::size_t n = timeline.size() - 1; n-- > 0;) {
    if (!timeline.point(n).commit.tags.empty()) {
      return n;
    }
  }
  return std::nullopt;
}

/// Steps between two values have no place in a timeline, so they are listed as they were stored.
void add_value_steps(const db::Store& store, const std::vector<Finding>& stored, std::vector<Finding>& list) {
  for (const Finding& finding : stored) {
    if (!finding.over || finding.state == State::dismissed || finding.metrics.empty()) {
      continue;
    }
    const std::vector<MetricInfo> metrics = db::series_metrics(store, finding.series);
    const auto is_worse = [&](const MovedMetric& moved) {
      const auto info = std::ranges::find(metrics, moved.metric, &MetricInfo::path);
      return (info != metrics.end() && info->better == probes::Better::higher) == (moved.ratio < 1);
    };
    Finding& step = list.emplace_back(finding);
    std::ranges::stable_partition(step.metrics, is_worse);
    step.worse = is_worse(step.metrics.front());
  }
}

}  // namespace

std::vector<Finding> findings_of(const db::Store& store, const Series& series) {
  std::vector<Finding> findings = db::read_findings(store);
  std::erase_if(findings, [&](const Finding& finding) { return finding.series != series; });
  return findings;
}

StoredSeries::StoredSeries(const Project& project, const db::Store& store, const Series& series,
                           const Criteria& criteria, const std::vector<std::string>* commits)
    : stored(findings_of(store, series)),
      timeline(read_timeline(project, store, series, criteria, commits, stored)),
      entries(search::list_findings(timeline, stored)) {
  for (search::PlacedFinding& entry : entries) {
    if (!entry.finding.is_examined() && carry_over(project, store, stored, criteria.threshold, entry.finding)) {
      entry.examined = entry.finding.is_examined();
      entry.unsaved = entry.unsaved || entry.examined;
    }
  }
}

std::optional<search::Creep> StoredSeries::creep(const Project& project, const std::string& baseline) const {
  if (timeline.size() == 0) {
    return std::nullopt;
  }
  const auto start = baseline.empty() ? last_tag(project, timeline) : place_of(project, timeline, baseline);
  return start ? search::find_creep(timeline, entries, *start) : std::nullopt;
}

std::vector<Finding> StoredSeries::listed() const {
  std::vector<Finding> list = search::worth_telling(timeline, entries);
  for (Finding& finding : list) {
    // A finding takes the row of one that was dismissed at its commit.
    const auto is_taken = [&](const std::string& id) {
      return std::ranges::any_of(stored, [&](const Finding& other) {
        return other.id == id && (other.state != State::dismissed || other.commit.hash != finding.commit.hash);
      });
    };
    finding.id = finding.id.empty() ? new_id(finding, is_taken) : finding.id;
  }
  return list;
}

std::vector<Finding> list_changes(const Project& project, const db::Store& store, const Selection& selection,
                                  const ChangeOptions& options) {
  std::vector<Finding> list;
  const std::vector<Series> selected = select_series(project, store, selection);
  require_known_metrics(store, selected, selection);
  for (const Series& series : selected) {
    StoredSeries stored(project, store, series, options.criteria.or_watching(globs_of(selection)));
    if (auto creep = stored.creep(project, options.baseline)) {
      stored.entries.push_back(std::move(creep->entry));
    }
    std::vector<Finding> all = stored.listed();
    add_value_steps(store, stored.stored, all);
    std::ranges::copy_if(all, std::back_inserter(list), [&](const Finding& listed) {
      return (listed.commit.date == 0 || listed.over ? listed.found : listed.commit.date) >= options.since &&
             std::ranges::any_of(listed.metrics, [&](const auto& moved) { return selection.wants(moved.metric); });
    });
  }
  return list;
}

Finding accept_finding(const Project& project, const Selection& selection, const ChangeOptions& options,
                       const std::string& id, const std::string& note) {
  std::vector<Finding> fitting = list_changes(project, open_results(project, selection.branch), selection, options);
  std::erase_if(fitting, [&](const Finding& listed) { return !listed.id.starts_with(id); });
  if (fitting.size() != 1 || id.empty()) {
    throw Error(fmt::format("{} has the id \"{}\"", fitting.empty() ? "no change" : "more than one change", id),
                "take it from `cubisect changes`, and give both the same --threshold, --metric and --baseline");
  }
  db::Store store(project.database_path(), db::Store::Access::write);
  follow_branch(project, store, selection.branch);
  Finding& finding = fitting.front();
  finding.state = State::accepted;
  finding.patch_id = finding.patch_id.empty() ? patch_id_of(project, finding) : finding.patch_id;
  finding.note = without_secrets(note);
  finding.id = db::save_finding(store, finding);
  std::ignore = db::accept_finding(store, finding.id, note);  // Only this replaces the note of one accepted before.
  return fitting.front();
}

double stored_scatter(const db::Store& store, const Series& series, const std::string& metric, double threshold,
                      UnixTime before) {
  return search::stored_scatter(
      db::read_history(store, series, [&](const MetricInfo& info) { return info.path == metric; }),
      db::paired_ratios(store, series, metric, before), threshold);
}

void keep_ids(db::Store& store, const StoredSeries& stored) {
  // Those that have moved go first, as a new one may have come to where they were.
  for (const bool is_new : {false, true}) {
    for (const search::PlacedFinding& entry : stored.entries) {
      if (entry.unsaved && entry.finding.id.empty() == is_new &&
          !db::is_shared_with_main(store, entry.finding.commit.hash)) {
        db::save_finding(store, entry.finding);
      }
    }
  }
}

StoredSeries read_near(const Project& project, const db::Store& store, const Series& series,
                       const std::vector<std::string>& commits, const Criteria& criteria) {
  // A step at the very edge of what is read has too few commits on one side to be placed, so more are read.
  const auto read = db::measured_around(store, series, commits, commits_near_a_sweep * 3 / 2);
  StoredSeries stored(project, store, series, criteria, read.empty() ? nullptr : &read);
  const std::vector<std::string> near = db::measured_around(store, series, commits, commits_near_a_sweep);
  std::erase_if(stored.entries, [&](const search::PlacedFinding& entry) {
    return !read.empty() && std::ranges::count(near, entry.finding.commit.hash) == 0;
  });
  return stored;
}

void keep_ids_near(const Project& project, db::Store& store, const Series& series,
                   const std::vector<std::string>& commits, const Criteria& criteria) {
  keep_ids(store, read_near(project, store, series, commits, criteria));
}

}  // namespace cubisect::results
