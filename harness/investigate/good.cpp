#include "harness/investigate/good.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/investigate/series_search.hpp"
#include "harness/results/findings.hpp"
#include "harness/search/good.hpp"

namespace cubisect::investigate {
namespace {

using search::GoodCandidate;
using search::GoodOutcome;

bool serves(const GoodCandidate& candidate) {
  return candidate.outcome == GoodOutcome::differs || candidate.outcome == GoodOutcome::bad_fails ||
         candidate.outcome == GoodOutcome::bad_is_wrong;
}

/// Tries the candidates against BAD, in every series, until one shows what is sought.
class GoodFinder {
 public:
  GoodFinder(Experiment& experiment, const BisectRequest& request, int limit)
      : experiment_(experiment), request_(request), targets_(experiment.project().targets()), found_{.limit = limit} {
    const git::Repository& repository = experiment.project().repository();
    line_ = repository.graph({request.bad}).first_parent_line(std::nullopt, request.bad);
    std::ranges::reverse(line_);
    line_.resize(std::min<std::size_t>(line_.size(), std::size_t{1} + limit));
    if (line_.size() == 1) {
      throw Error(fmt::format("{} has no parent here, so no commit can be its GOOD", short_hash(request.bad)),
                  "name a later commit, or in a shallow clone run `git fetch --unshallow`");
    }
    experiment.project().require_pins({request.bad});
    const Subject bad = experiment.subject(targets_.front(), {request.bad});
    experiment.extend_line(db::LineEnd::offered);
    record_ = experiment.begin_search("search for GOOD", bad, bad);
  }

  search::BisectionReport run() && {
    std::string good;
    const std::vector<GoodCandidate> planned = candidates();
    while (good.empty()) {
      const std::size_t count = found_.tried.size();
      auto candidate = count < planned.size() ? planned[count] : search::before_failure(line_, found_.tried);
      if (!candidate) {
        break;
      }
      try_out(*candidate);
      if (found_.out_of_time) {
        break;
      }
      found_.tried.push_back(*candidate);
      good = serves(*candidate) ? candidate->commit : "";
    }
    search::BisectionReport report{.bad = request_.bad, .improvements = request_.improvements};
    request_.good = good.empty() && !found_.out_of_time ? beyond_workloads() : good;
    if (!request_.good.empty()) {
      report = bisect(experiment_, request_);
    }
    report.good_search = std::move(found_);
    finish(experiment_, {record_}, report);
    return report;
  }

 private:
  [[nodiscard]] std::vector<GoodCandidate> candidates() const {
    std::vector<std::string> stored;
    for (const flags::Target& target : targets_) {
      const results::StoredSeries series(experiment_.project(), experiment_.stored(), experiment_.series(target),
                                         request_.criteria, &line_);
      std::ranges::copy(search::stored_candidates(series.timeline, line_, request_.improvements),
                        std::back_inserter(stored));
    }
    std::map<std::string, std::string> tags;
    for (const git::Tag& tag : experiment_.project().repository().tags()) {
      tags.emplace(tag.commit, tag.name);
    }
    return search::good_candidates(line_, stored, tags);
  }

  /// A slowdown may hide beside a change of workload, where only a bisect can find it.
  [[nodiscard]] std::string beyond_workloads() const {
    GoodCandidate oldest;
    for (const GoodCandidate& one : found_.tried) {
      oldest = one.outcome == GoodOutcome::other_work && one.back > oldest.back ? one : oldest;
    }
    return oldest.commit;
  }

  void try_out(GoodCandidate& candidate) {
    GoodOutcome gravest = GoodOutcome::alike;
    for (const flags::Target& target : targets_) {
      try_out(candidate, target);
      if (serves(candidate) || found_.out_of_time) {
        return;
      }
      gravest = gravest == GoodOutcome::alike ? candidate.outcome : gravest;
    }
    candidate.outcome = gravest;
  }

  void try_out(GoodCandidate& candidate, const flags::Target& target) {
    const Subject base = experiment_.subject(target, {candidate.commit});
    const Subject head = experiment_.subject(target, {request_.bad});
    found_.out_of_time = experiment_.deadline().passed();
    if (found_.out_of_time || head.build.plan.skip || experiment_.measures_alike(head, base)) {
      candidate.outcome = head.build.plan.skip ? GoodOutcome::undecided : GoodOutcome::alike;
      return;
    }
    if (base.build.plan.skip || base.build.plan.workload != head.build.plan.workload) {
      candidate.outcome = base.build.plan.skip ? GoodOutcome::failed : GoodOutcome::other_work;
      return;
    }
    experiment_.progress().stage(fmt::format("{}: looking for a GOOD, {} back", head.measurement.series.label(),
                                             counted(candidate.back, "commit")));
    experiment_.executor().keep({head.build.content_key});
    candidate.outcome = GoodOutcome::bad_fails;
    if (!failing_.contains(head.measurement.series)) {
      const Comparison pair =
          experiment_.pair(base, head,
                           {.base = base.side,
                            .head = head.side,
                            .criteria = request_.criteria.or_watching(head.build.plan.benchmark.watch)},
                           record_, true);
      found_.out_of_time = pair.cut_short;
      search::judge_candidate(candidate, pair, request_.improvements);
    }
    if (candidate.outcome == GoodOutcome::bad_fails) {
      failing_.insert(head.measurement.series);
      const Sampled alone = experiment_.sample(base, 1, experiment_.deadline());
      found_.out_of_time = !alone.failure && alone.runs == 0;
      candidate.outcome = alone.failure ? GoodOutcome::failed : GoodOutcome::bad_fails;
    }
  }

  Experiment& experiment_;
  BisectRequest request_;
  std::vector<flags::Target> targets_;
  search::GoodSearch found_;
  std::vector<std::string> line_;
  db::Search record_;
  std::set<Series> failing_;  ///< At BAD.
};

}  // namespace

search::BisectionReport bisect_without_good(Experiment& experiment, const BisectRequest& request, int limit) {
  return GoodFinder(experiment, request, limit).run();
}

}  // namespace cubisect::investigate
