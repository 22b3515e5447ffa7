#include "harness/search/bisection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/error.hpp"
#include "harness/search/findings.hpp"
#include "harness/search/lab.hpp"
#include "harness/search/survey.hpp"

namespace cubisect::search {
namespace {

Commit start_of(const History& history, const Commit& good, const Commit& bad) {
  const auto base = history.merge_base(good, bad);
  if (!base) {
    throw UsageError(fmt::format("{:.8} and {:.8} share no history", good, bad),
                     "name two commits of one project, or in a shallow clone run `git fetch --unshallow`");
  }
  if (*base == bad && good != bad) {
    throw UsageError(fmt::format("the bad commit {:.8} is an ancestor of the good one, {:.8}", bad, good),
                     "name the older commit first, and add --improvements to look for a gain");
  }
  return *base;
}

}  // namespace

Bisection::Bisection(const History& history, const Commit& good, const Commit& bad, Options options)
    : start_(start_of(history, good, bad)),
      bad_(bad),
      options_(std::move(options)),
      lines_(std::make_unique<Lines>(history)),
      evidence_(std::make_unique<Evidence>()) {}

Bisection::Bisection(Bisection&&) noexcept = default;
Bisection::~Bisection() = default;

std::variant<Work, Verdict> Bisection::next() const {
  Lab lab(*evidence_, options_);
  Verdict verdict = replay(lab);
  if (lab.wanted()) {
    return *lab.wanted();
  }
  return verdict;
}

Verdict Bisection::verdict_so_far() const {
  Lab lab(*evidence_, options_);
  return replay(lab);
}

Verdict Bisection::replay(Lab& lab) const {
  const Line& line = lines_->between(start_, bad_);
  Verdict verdict = survey_range(lab, *lines_, line);
  verdict.start = start_;
  verdict.commits = static_cast<int>(line.commits.size());
  for (const auto& side : lab.failed()) {
    if (!side.borrows_flags()) {
      verdict.failed.push_back(side.commit);
    }
  }
  // A metric that vanished is missing from every later part, which needs no second mention.
  std::erase_if(verdict.unmatched, [&](const std::string& glob) {
    return std::ranges::find(verdict.vanished, glob, &Vanished::metric) != verdict.vanished.end();
  });
  verdict.outcome = outcome_of(verdict);
  return verdict;
}

void Bisection::record(const stats::Comparison& result) { evidence_->results.emplace(result.request.key(), result); }

void Bisection::record_failure(const stats::Side& side) { evidence_->failures.push_back(side); }

void Bisection::record_workload_change(const stats::Request& request) {
  evidence_->workload_changes.insert(request.key());
}

}  // namespace cubisect::search
