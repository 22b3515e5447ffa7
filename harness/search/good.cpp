#include "harness/search/good.hpp"

#include <algorithm>

#include "harness/search/lead.hpp"

namespace cubisect::search {
namespace {

/// Each doubling of the range costs the bisect one more build, so a tag beyond this is worth no more than a few steps.
constexpr int near_tags = 64;

/// How far back the tag to try after `last` lies; 0 for none. Where tags are dense, it doubles too.
int next_tag(const std::vector<int>& tagged, int last) {
  int chosen = 0;
  for (const int back : tagged) {
    if (back > last && (last == 0 || back <= std::max(near_tags, 4 * last)) && (chosen == 0 || chosen < 2 * last)) {
      chosen = back;
    }
  }
  return chosen;
}

}  // namespace

std::vector<GoodCandidate> good_candidates(const std::vector<Hash>& line, const std::vector<Hash>& stored,
                                           const std::map<Hash, std::string>& tags) {
  const int oldest = static_cast<int>(line.size()) - 1;
  std::vector<GoodCandidate> all;
  const auto add = [&](int back, GoodSource source) {
    if (back > 0 && back <= oldest && std::ranges::count(all, back, &GoodCandidate::back) == 0) {
      const auto tag = tags.find(line[back]);
      all.push_back({line[back], back, source, tag == tags.end() ? "" : tag->second});
    }
  };
  for (const Hash& commit : stored) {
    add(static_cast<int>(std::ranges::find(line, commit) - line.begin()), GoodSource::stored);
  }
  std::vector<int> tagged;
  for (int back = 1; back <= oldest; ++back) {
    if (tags.contains(line[back])) {
      tagged.push_back(back);
    }
  }
  for (int last = 0; last < oldest;) {
    const int tag = next_tag(tagged, last);
    last = tag > 0 ? tag : std::clamp(2 * last, 1, oldest);
    add(last, tag > 0 ? GoodSource::tag : GoodSource::doubling);
  }
  // A tag may be as slow as BAD though commits after it were faster, so the steps that it leapt over come last.
  for (int step = 1; step < oldest; step *= 2) {
    if (std::ranges::none_of(all, [&](const GoodCandidate& one) { return one.back >= step && one.back < 2 * step; })) {
      add(step, GoodSource::doubling);
    }
  }
  return all;
}

std::optional<GoodCandidate> before_failure(const std::vector<Hash>& line, std::vector<GoodCandidate> tried) {
  tried.push_back({.back = 0, .outcome = GoodOutcome::alike});
  std::ranges::sort(tried, {}, &GoodCandidate::back);
  const auto gap = std::ranges::adjacent_find(tried, [](const GoodCandidate& near, const GoodCandidate& far) {
    return near.outcome != GoodOutcome::failed && far.outcome == GoodOutcome::failed && far.back > near.back + 1;
  });
  if (gap == tried.end()) {
    return std::nullopt;
  }
  const int back = (gap->back + std::next(gap)->back) / 2;
  return GoodCandidate{.commit = line[back], .back = back, .source = GoodSource::halving};
}

std::vector<Hash> stored_candidates(const Timeline& timeline, const std::vector<Hash>& line, bool improvements) {
  std::vector<Hash> candidates;
  std::optional<std::size_t> newest;
  for (const Hash& commit : line) {
    const auto index = timeline.index_of(commit);
    if (!index || timeline.trusted_points(*index).empty()) {
      continue;
    }
    if (!newest) {
      newest = index;
      candidates.assign(commit == line.front() ? 0 : 1, commit);
    } else if (const auto points = timeline.comparable_points({*index, *newest});
               points && timeline.point(*index).workload_key == timeline.point(*newest).workload_key &&
               std::ranges::any_of(timeline.moved(points->first, points->second), [&](const MovedMetric& moved) {
                 return timeline.is_worse(moved) != improvements;
               })) {
      candidates.push_back(commit);
      break;
    }
  }
  return candidates;
}

void judge_candidate(GoodCandidate& candidate, const Comparison& pair, bool improvements) {
  const Change sought = improvements ? Change::faster : Change::slower;
  const auto moved = most_telling_first(pair, sought);
  if (pair.failure) {
    candidate.outcome = pair.failure->side == Turn::head ? GoodOutcome::bad_fails : GoodOutcome::failed;
  } else if (!pair.base.failed_checks.empty() && pair.head.failed_checks.empty()) {
    candidate.outcome = GoodOutcome::failed;
  } else if (!pair.wrong.empty() && pair.base.failed_checks.empty()) {
    candidate.outcome = GoodOutcome::bad_is_wrong;
  } else if (pair.workload_change) {
    candidate.outcome = GoodOutcome::other_work;
  } else if (!moved.empty()) {
    candidate.outcome = GoodOutcome::differs;
    candidate.change = *moved.front();
  } else {
    candidate.outcome = pair.outcome == Change::undecided ? GoodOutcome::undecided : GoodOutcome::alike;
  }
}

}  // namespace cubisect::search
