#include "harness/investigate/series_check.hpp"

#include <deque>
#include <ranges>

#include "harness/investigate/bisect.hpp"
#include "harness/investigate/compare.hpp"
#include "harness/investigate/git_ancestry.hpp"
#include "harness/investigate/hints.hpp"
#include "harness/investigate/record.hpp"
#include "harness/search/confirm.hpp"
#include "harness/search/cut_short.hpp"
#include "harness/search/replay.hpp"
#include "harness/search/route.hpp"
#include "harness/stats/excuses.hpp"

namespace cubisect::investigate {

results::StoredSeries SeriesCheck::read() const {
  return {experiment_.project(), experiment_.stored(), experiment_.series(target_), request_.criteria};
}

void SeriesCheck::save(const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) {
    record(experiment_, target_, finding, request_.criteria.threshold);
  }
  if (!findings.empty()) {
    series_ = read();
  }
}

std::optional<Comparison> SeriesCheck::pair(const std::string& base, const std::string& head,
                                            const Criteria& criteria) {
  const auto known = pairs_.find({base, head});
  if (known != pairs_.end() && criteria == request_.criteria) {
    return known->second;
  }
  if (experiment_.deadline().passed()) {
    return std::nullopt;
  }
  const std::vector<std::string> parents = experiment_.project().commit_record(head).parents;
  Comparison ends = compare(experiment_, experiment_.subject(target_, {base}), experiment_.subject(target_, {head}),
                            {.criteria = criteria,
                             .min_pairs = search::pairs_for_verdict,
                             .follows_renames = true,
                             .excuses_kernels = parents == std::vector{base}});
  if (ends.cut_short && ends.outcome == Change::undecided) {
    return std::nullopt;
  }
  pairs_.emplace(std::pair(base, head), ends);
  return ends;
}

std::optional<Comparison> SeriesCheck::pair_across_workloads(const Comparison& ends) {
  using Status = search::Answer::Status;
  std::deque<Comparison> made;
  std::set<std::string> failed;
  const auto answer = [&](const std::string& base, const std::string& head) -> search::Answer {
    const auto one = pair(base, head, request_.criteria);
    if (one && one->failure) {
      failed.insert(one->side(one->failure->side).commit);
      return {Status::failed};
    }
    if (!one || one->workload_change) {
      return {one ? Status::workload_differs : Status::pending};
    }
    return {Status::measured, &made.emplace_back(*one)};
  };
  const Hints hints{experiment_.project().repository(), experiment_.stored()};
  const GitAncestry history(experiment_, target_, hints);
  search::Lines lines(history);
  const search::Route route =
      search::route_between(lines, {answer, [&](const std::string& commit) { return failed.contains(commit); }},
                            ends.request.base.commit, ends.request.head.commit);
  Comparison sum = search::sum_of(route.legs);
  sum.request = ends.request;
  return route.finished ? std::optional(std::move(sum)) : std::nullopt;
}

void SeriesCheck::examine(const std::vector<Finding>& suspects) {
  bool any = false;
  for (const Finding& suspect : suspects) {
    const auto ends = examined_.emplace(suspect.base, suspect.commit.hash).second
                          ? pair(suspect.base, suspect.commit.hash, request_.criteria)
                          : std::nullopt;
    if (!ends) {
      continue;
    }
    any = true;
    Finding settled = search::settle(suspect, *ends);
    // Only a bisect can tell a new workload from the commits around it.
    if (ends->workload_change && suspect.spans_commits()) {
      locate(settled);
      continue;
    }
    settled.id = record(experiment_, target_, settled, request_.criteria.threshold);
    if (searches(*ends) && settled.state == State::confirmed && ends->outcome == Change::slower) {
      locate(settled);
    }
  }
  if (any) {
    series_ = read();
  }
}

void SeriesCheck::examine(const search::Creep& creep) {
  Criteria criteria = request_.criteria;
  criteria.watch.assign(std::views::keys(creep.listed).begin(), std::views::keys(creep.listed).end());
  const auto ends = pair(creep.entry.finding.base, creep.entry.finding.commit.hash, criteria);
  if (const auto settled = ends ? search::settle(creep, *ends) : std::nullopt) {
    save({*settled});
  }
}

bool SeriesCheck::searches(const Comparison& ends) const {
  return request_.bisect ||
         (!ends.request.excuses_kernels && ends.request.criteria.watch.empty() && stats::may_hold_excused_steps(ends));
}

const search::SearchResult& SeriesCheck::search_between(const std::string& base, const std::string& head) {
  const auto [known, is_new] = searches_.try_emplace({base, head});
  if (is_new) {
    known->second =
        bisections_.emplace_back(bisect(experiment_, target_, {base, head, request_.criteria})).series.front().result;
  }
  return known->second;
}

void SeriesCheck::locate(Finding slower) {
  slower.by_hand = false;
  // A change that spans commits is searched again as it is. One commit may still have a branch or a bump inside.
  if (slower.note.empty() && !slower.spans_commits()) {
    Finding open = slower;
    open.note = search::cut_short_note;
    save({open});
  }
  const search::SearchResult& result = search_between(slower.base, slower.commit.hash);
  const bool is_cut_inside = std::ranges::any_of(result.culprits,
                                                 [](const search::Culprit& one) {
                                                   return std::ranges::count(one.remarks, search::cut_short_remark) > 0;
                                                 }) &&
                             result.ranges.empty();
  if (result.verdict != search::BisectVerdict::undecided || !experiment_.deadline().passed() || is_cut_inside) {
    save(search::locate(slower, result,
                        [this](const std::string& hash) { return experiment_.project().commit_record(hash); }));
  }
}

}  // namespace cubisect::investigate
