#include "harness/investigate/series_check.hpp"

#include <ranges>

#include "harness/investigate/bisect.hpp"
#include "harness/investigate/compare.hpp"
#include "harness/investigate/record.hpp"
#include "harness/results/findings.hpp"
#include "harness/search/confirm.hpp"
#include "harness/search/judge.hpp"
#include "harness/search/suspects.hpp"

namespace cubisect::investigate {
namespace {

class SeriesCheck {
 public:
  SeriesCheck(Experiment& experiment, const flags::Target& target, const NightlyRequest& request,
              search::NightlyReport& report)
      : experiment_(experiment),
        target_(target),
        request_(request),
        report_(report),
        benchmark_(flags::find_benchmark(experiment.project().recipe(), target.benchmark).benchmark),
        series_(read()) {}

  void run() {
    const search::Observe observe = [this](std::size_t commit) {
      const Point& point = series_.timeline.point(commit);
      return search::observe(db::point_runs(experiment_.stored(), point),
                             {.benchmark = benchmark_, .workload = point.workload_key});
    };
    if (benchmark_.checks != flags::Checks{}) {
      const auto [changed, mends] = search::wrong_commits(series_.timeline, series_.stored, swept(), observe);
      save(changed);
      examine(mends);
    }
    for (const Finding& slower :
         request_.bisect ? search::unlocated(series_.timeline, series_.entries, swept()) : std::vector<Finding>()) {
      locate(slower);
    }
    examine(search::suspects(series_.timeline, series_.entries, swept(),
                             search::commits_to_look_back(request_.only_new),
                             benchmark_.workload.empty() ? nullptr : observe));
    if (const auto creep = series_.creep(experiment_.project(), request_.baseline);
        creep && creep->entry.finding.commit.hash == request_.sweep.commits.back()) {
      examine(*creep);
    }
    results::keep_ids(experiment_.store(), series_);
    report_.add(series_.timeline, series_.listed(), series_.stored, swept(), request_.only_new);
  }

 private:
  [[nodiscard]] results::StoredSeries read() const {
    return {experiment_.project(), experiment_.stored(), experiment_.series(target_), request_.criteria};
  }

  [[nodiscard]] search::CommitSpan swept() const { return series_.timeline.span_of(request_.sweep.commits); }

  void save(const std::vector<Finding>& findings) {
    for (const Finding& finding : findings) {
      record(experiment_, target_, finding);
    }
  }

  /// Nothing if the time ran out.
  std::optional<Comparison> pair_ends(const Finding& finding, const Criteria& criteria) {
    if (experiment_.deadline().passed()) {
      return std::nullopt;
    }
    Comparison ends = compare(experiment_, experiment_.subject(target_, {finding.base}),
                              experiment_.subject(target_, {finding.commit.hash}), {.criteria = criteria});
    return ends.cut_short && ends.outcome == Change::undecided ? std::nullopt : std::optional(std::move(ends));
  }

  void examine(const std::vector<Finding>& suspects) {
    for (const Finding& suspect : suspects) {
      const auto ends = pair_ends(suspect, request_.criteria);
      if (!ends) {
        break;
      }
      Finding settled = search::settle(suspect, *ends);
      // Such a stretch is not stored as explained before it is searched.
      const bool must_search = request_.bisect && search::may_hide_slowdown(suspect, *ends);
      if (!must_search) {
        settled.id = record(experiment_, target_, settled);
      }
      if (must_search || (request_.bisect && settled.state == State::confirmed && ends->outcome == Change::slower)) {
        locate(settled);
      }
    }
    series_ = read();
  }

  void examine(const search::Creep& creep) {
    Criteria criteria = request_.criteria;
    criteria.watch.assign(std::views::keys(creep.listed).begin(), std::views::keys(creep.listed).end());
    const auto ends = pair_ends(creep.entry.finding, criteria);
    if (const auto settled = ends ? search::settle(creep, *ends) : std::nullopt) {
      save({*settled});
    }
    series_ = read();
  }

  void locate(Finding slower) {
    slower.by_hand = false;
    const auto& found = report_.bisections.emplace_back(
        bisect(experiment_, target_, {slower.base, slower.commit.hash, request_.criteria}));
    if (found.verdict() != search::BisectVerdict::undecided || !experiment_.deadline().passed()) {
      save(search::locate(slower, found.series.front().result,
                          [this](const std::string& hash) { return experiment_.project().commit_record(hash); }));
    }
  }

  Experiment& experiment_;
  const flags::Target& target_;
  const NightlyRequest& request_;
  search::NightlyReport& report_;
  const flags::Benchmark& benchmark_;
  results::StoredSeries series_;
};

}  // namespace

void check_series(Experiment& experiment, const flags::Target& target, const NightlyRequest& request,
                  search::NightlyReport& report) {
  SeriesCheck(experiment, target, request, report).run();
}

}  // namespace cubisect::investigate
