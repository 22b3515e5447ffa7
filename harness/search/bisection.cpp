#include "harness/search/bisection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/search/combine.hpp"
#include "harness/search/halving.hpp"
#include "harness/search/survey.hpp"

namespace cubisect::search {
namespace {

Hash start_of(const Ancestry& history, const Hash& good, const Hash& bad) {
  const auto base = history.merge_base(good, bad);
  if (!base) {
    throw Error(fmt::format("{:.8} and {:.8} share no history", good, bad),
                "name two commits of one project, or in a shallow clone run `git fetch --unshallow`");
  }
  if (*base == bad && good != bad) {
    throw Error(fmt::format("the bad commit {:.8} is an ancestor of the good one, {:.8}", bad, good),
                "name the older commit first, and add --improvements to look for a gain");
  }
  return *base;
}

}  // namespace

Bisection::Bisection(const Ancestry& history, const Hash& good, const Hash& bad, SearchOptions options)
    : options_(std::move(options)), lines_(history), line_(lines_.between(start_of(history, good, bad), bad)) {}

std::optional<Work> Bisection::next() {
  Replay replay(evidence_, options_, lines_, line_);
  std::ignore = survey_range(replay, lines_, line_);
  return out_of_time_ ? std::nullopt : replay.wanted();
}

void Bisection::record(const Work& work, Learnt answer) {
  if (auto* found = std::get_if<Inspection>(&answer)) {
    evidence_.inspections.emplace(std::get<Inspect>(work).key(), std::move(*found));
    return;
  }
  auto& comparison = std::get<Comparison>(answer);
  out_of_time_ = comparison.cut_short;
  if (!out_of_time_) {
    evidence_.results.emplace(std::get<Compare>(work).request.key(), std::move(comparison));
  }
}

Forecast Bisection::forecast() const {
  const Position last = line_.candidates.size() - 1;
  const int builds = last == 0 ? 0 : 2 + halvings(0, last);
  const int guided = options_.asks_compiler ? std::min(builds, 4) : builds;
  // A verdict on the ends and one on the culprit, a pair for each halving, and a warm-up for each build.
  const int runs = builds == 0 ? 0 : 4 * pairs_for_verdict + 2 * (builds - 2) + builds;
  return {static_cast<int>(line_.commits.size()),
          static_cast<int>(last),
          builds,
          runs,
          guided,
          guided < builds ? 4 * pairs_for_verdict + guided : runs};
}

SearchResult Bisection::result() {
  Replay replay(evidence_, options_, lines_, line_);
  SearchResult result = survey_range(replay, lines_, line_);
  result.start = line_.candidates.front().commit;
  result.commits = static_cast<int>(line_.commits.size());
  result.last_built = line_.candidates.back().commit;
  result.entry_merge = lines_.entry_merge(result.start, line_.commits.empty() ? result.start : line_.commits.back());
  for (const Comparison* answer : replay.answered()) {
    if (!result.ends && answer->request.base == line_.side(0) &&
        answer->request.head == line_.side(line_.candidates.size() - 1)) {
      result.ends = *answer;
    }
  }
  result.failures = replay.failures();
  result.wrong = replay.wrong();
  // A metric that vanished is missing from every later part, which needs no second mention.
  std::erase_if(result.unmatched, [&](const std::string& glob) {
    return std::ranges::find(result.vanished, glob, &Vanished::metric) != result.vanished.end();
  });
  result.verdict = verdict_of(result);
  return result;
}

}  // namespace cubisect::search
