#include "harness/investigate/tip_check.hpp"

#include <fmt/format.h>

#include "db/results.hpp"
#include "harness/base/text.hpp"
#include "harness/investigate/cleared.hpp"
#include "harness/investigate/git_ancestry.hpp"
#include "harness/investigate/record.hpp"
#include "harness/investigate/series_check.hpp"
#include "harness/search/clearing.hpp"
#include "harness/search/confirm.hpp"
#include "harness/search/judge.hpp"
#include "harness/search/renames.hpp"
#include "harness/search/suspects.hpp"

namespace cubisect::investigate {
namespace {

/// A pair adds runs, which can move a suspected step to the commits beside it.
constexpr int most_rounds = 3;

class TipCheck {
 public:
  TipCheck(Experiment& experiment, const flags::Target& target, const NightlyRequest& request,
           search::NightlyReport& report)
      : experiment_(experiment),
        target_(target),
        request_(request),
        report_(report),
        tip_(request.sweep.commits.back()),
        benchmark_(flags::find_benchmark(experiment.project().recipe(), target.benchmark).benchmark),
        check_(experiment, target, request, report.bisections),
        series_(check_.series()),
        clearance_{.series = experiment.series(target), .accounted = true},
        cleared_(cleared()),
        origins_(origins_of(experiment, target, cleared_, tip_)) {}

  void run() {
    check_results();
    for (const Finding& slower :
         request_.bisect ? search::unlocated(series_.timeline, series_.entries, swept()) : std::vector<Finding>()) {
      check_.locate(slower);
    }
    const std::optional<Comparison> ends = pair_tip();
    examine_suspects();
    if (ends) {
      account_for(net_of(*ends));
      examine_suspects();
    }
    if (ends && ends->workload_change && request_.only_new) {
      account_for_returns();
    }
    if (origins_.off_line && has_result()) {
      account_for_rewrite(*origins_.off_line);
    }
    if (const auto creep = series_.creep(experiment_.project(), request_.baseline);
        creep && creep->entry.finding.commit.hash == tip_) {
      check_.examine(*creep);
    }
    results::keep_ids(experiment_.store(), series_);
    report_.add(series_.timeline, as_news(series_.listed()), as_news(series_.stored), swept(), request_.only_new,
                clearance_);
    for (const Finding& rest : without_room_) {
      if (std::ranges::count(report_.regressions, rest.id, &Finding::id) == 0) {
        report_.regressions.push_back(rest);
      }
    }
  }

 private:
  /// A named range is set against the last result before it, or else its own first.
  [[nodiscard]] db::ClearedTip cleared() const {
    if (request_.only_new) {
      return db::find_cleared_tip(experiment_.stored(), clearance_.series).value();
    }
    const search::CommitSpan span = series_.timeline.span_of(request_.sweep.commits);
    const bool is_known = experiment_.effort().runs == 0 && span.base < span.head &&
                          series_.timeline.comparable_points(span) && !series_.timeline.workload_boundary(span);
    const std::string& first =
        is_known || span.base == span.head ? tip_ : series_.timeline.point(span.base).commit.hash;
    return {experiment_.project().repository().try_resolve(first).value_or(tip_)};
  }

  [[nodiscard]] bool was_known_when_cleared(const Finding& finding) const {
    if (finding.found != cleared_.time) {
      return finding.found < cleared_.time;
    }
    // Within one second, only a night since then can have found it later.
    const auto last = db::find_last_sweep(experiment_.stored(), clearance_.series);
    return last && last->tip == cleared_.commit;
  }

  /// A commit that was raised before the cleared tip and now follows it was dropped in between, and is news again.
  [[nodiscard]] std::vector<Finding> as_news(std::vector<Finding> findings) const {
    const auto cleared = series_.timeline.index_of(cleared_.commit);
    for (Finding& finding : findings) {
      if (finding.raised && cleared && series_.timeline.index_of(finding) > cleared &&
          was_known_when_cleared(finding) && !db::is_shared_with_main(experiment_.stored(), finding.commit.hash)) {
        finding.raised = false;
      }
    }
    return findings;
  }

  [[nodiscard]] bool has_result() const {
    return std::ranges::find(report_.sweep.series, clearance_.series, &SweptSeries::series)
        ->commits.back()
        .has_result();
  }

  /// The swept commits, and all others since the cleared tip.
  [[nodiscard]] search::CommitSpan swept() const {
    search::CommitSpan span = series_.timeline.span_of(request_.sweep.commits);
    const std::string& start =
        clearance_.against.empty() && !origins_.on_line.empty() ? origins_.on_line.front() : clearance_.against;
    if (const auto cleared = series_.timeline.index_of(start)) {
      span = {std::min(*cleared, span.head == 0 ? *cleared : span.base),
              span.head == 0 ? series_.timeline.size() - 1 : span.head};
    }
    return span;
  }

  [[nodiscard]] search::CommitSpan span_of(const std::string& base, const std::string& head) const {
    const search::CommitSpan span = swept();
    return {series_.timeline.index_of(base).value_or(span.base), series_.timeline.index_of(head).value_or(span.head)};
  }

  [[nodiscard]] std::vector<Finding> between(const std::string& base, const std::string& head = "") const {
    return search::findings_within(series_.timeline, series_.listed(), span_of(base, head));
  }

  /// What there is to account for in a pair.
  [[nodiscard]] Comparison net_of(const Comparison& ends) const {
    const search::CommitSpan span = span_of(ends.request.base.commit, ends.request.head.commit);
    return search::less_excused(without_false_renames(ends),
                                search::findings_within(series_.timeline, series_.stored, span));
  }

  void fail(std::string why) {
    clearance_.accounted = false;
    clearance_.remark = std::move(why);
  }

  [[nodiscard]] search::Observe observer() const {
    return [this](std::size_t commit) {
      const Point& point = series_.timeline.point(commit);
      return search::observe(db::point_runs(experiment_.stored(), point),
                             {.benchmark = benchmark_, .workload = point.workload_key});
    };
  }

  void check_results() {
    if (benchmark_.checks != flags::Checks{}) {
      const auto [changed, mends] = search::wrong_commits(series_.timeline, series_.stored, swept(), observer());
      check_.save(changed);
      check_.examine(mends);
    }
  }

  /// Nothing where there is no need, or no way; `clearance_` says which.
  std::optional<Comparison> pair_tip() {
    const Subject tip = experiment_.subject(target_, {tip_});
    clearance_.skipped = tip.build.plan.skip.has_value();
    if (!has_result()) {
      clearance_.accounted = clearance_.skipped;
      return std::nullopt;
    }
    std::vector<std::string> bases = origins_.on_line;
    if (const auto cleared = bases.empty() ? std::nullopt : series_.timeline.index_of(bases.front())) {
      if (const std::size_t start = search::last_right(series_.timeline, series_.stored, *cleared, observer());
          start != *cleared && bases.front() != tip_) {
        bases.insert(bases.begin(), series_.timeline.point(start).commit.hash);
      }
    }
    if (origins_.may_start_later) {
      bases.insert(bases.end(), origins_.later.begin(), origins_.later.end());
    }
    std::string why_not = origins_.why_not;
    for (const std::string& base : bases) {
      const Subject old = experiment_.subject(target_, {base});
      const bool is_same_build = experiment_.measures_alike(tip, old);
      auto ends = is_same_build ? std::nullopt : check_.pair(base, tip_, request_.criteria);
      if (ends && ends->failure && ends->failure->side == Turn::base) {
        why_not = why_not.empty() ? short_hash(base) + " has no result: " + ends->failure->message : why_not;
        continue;
      }
      clearance_.against = base;
      if (ends) {
        check_.read_again();
        if (const MetricResult* peak = ends->find("gpu/memory_peak")) {
          clearance_.memory_peak = *peak;
        }
      } else if (!is_same_build) {
        fail("The time ran out before the tip was set against " + short_hash(base) + ".");
      }
      return ends;
    }
    if (!origins_.off_line) {
      const bool is_cut = why_not.empty() || experiment_.project().repository().is_shallow();
      fail(fmt::format("{}. {} a commit to start from with --cleared REV.",
                       why_not.empty()
                           ? "The last cleared tip is gone, and so are all commits that it shares with this one"
                           : "There is nothing to set the tip against, as " + why_not,
                       is_cut ? "In a shallow clone, run `git fetch --unshallow`; otherwise name" : "Name"));
    }
    return std::nullopt;
  }

  /// No pair spans a change of workload, but one can span its absence.
  void account_for_returns() {
    const auto workload_of = [this](std::size_t commit) {
      return benchmark_.workload.empty() ? Observed{.declared_workload = series_.timeline.point(commit).workload_key}
                                         : observer()(commit);
    };
    const auto cleared = series_.timeline.index_of(clearance_.against);
    std::vector<std::pair<std::string, std::string>> returns;
    for (const auto& [last, first] : cleared ? search::returning_workloads({*cleared, swept().head}, workload_of)
                                             : std::vector<search::CommitSpan>()) {
      returns.emplace_back(series_.timeline.point(last).commit.hash, series_.timeline.point(first).commit.hash);
    }
    for (const auto& [last, first] : returns) {
      if (experiment_.project().repository().try_resolve(last)) {
        account_for_stretch(last, first, "since the last commit with this workload");
      }
    }
  }

  /// For commits that no search can look into: what their ends differ by, beyond the findings, is raised as it is.
  void account_for_stretch(const std::string& base, const std::string& head, std::string note) {
    const auto ends = check_.pair(base, head, request_.criteria);
    if (!ends) {
      fail("The time ran out before " + short_hash(head) + " was set against " + short_hash(base) + ".");
      return;
    }
    check_.read_again();
    if ((ends->failure && ends->failure->side == Turn::base) || ends->workload_change || !is_decided(*ends)) {
      return;
    }
    auto rest = search::unaccounted(net_of(*ends), between(base, head));
    // Later nights would make the same pair, so nothing is gained by waiting to see whether it lasts.
    std::erase_if(rest, [&](const MovedMetric& moved) {
      return !search::is_too_large_to_clear(moved, request_.criteria.threshold) &&
             search::is_within_scatter(moved, scatter_in(moved));
    });
    raise_now(whole(*ends, State::confirmed, std::move(rest), std::move(note)));
  }

  [[nodiscard]] Comparison without_false_renames(Comparison ends) const {
    const auto base = series_.timeline.index_of(ends.request.base.commit);
    const auto head = series_.timeline.index_of(ends.request.head.commit);
    for (const auto& [old_name, new_name] : ends.renamed) {
      for (std::size_t commit = base.value_or(series_.timeline.size()) + 1; commit < head.value_or(0); ++commit) {
        if (search::went_without_heir(old_name, ends.base, observer()(commit))) {
          search::stop_following(ends, new_name);
          break;
        }
      }
    }
    return ends;
  }

  void examine_suspects() {
    for (int round = 0; round < most_rounds; ++round) {
      check_.examine(search::suspects(series_.timeline, series_.entries, swept(),
                                      search::commits_to_look_back(request_.only_new)));
    }
    check_.save(search::undone_gains(between(clearance_.against), request_.criteria.threshold,
                                     [this](const auto& later, const auto& earlier) {
                                       return undoes(experiment_.project().repository(), later, earlier);
                                     }));
  }

  /// All from the base of the pair to its head.
  [[nodiscard]] Finding whole(const Comparison& ends, State state, std::vector<MovedMetric> metrics,
                              std::string note = "") const {
    return {.series = clearance_.series,
            .commit = experiment_.project().commit_record(ends.request.head.commit),
            .base = ends.request.base.commit,
            .state = state,
            .note = std::move(note),
            .found = std::time(nullptr),
            .criteria = {ends.request.criteria.watch, ends.request.criteria.threshold},
            .metrics = std::move(metrics)};
  }

  void put_down_to_scatter(const MovedMetric& moved, double scatter) {
    if (clearance_.accounted) {
      clearance_.remark = fmt::format(
          "{} differs by {:+.1f}%, which is within the scatter between builds ({:.1f}%). It is raised if it lasts.",
          moved.metric, 100 * (moved.ratio - 1), 100 * scatter);
      clearance_.accounted = !search::is_too_large_to_clear(moved, request_.criteria.threshold);
    }
  }

  [[nodiscard]] double scatter_in(const MovedMetric& moved) const {
    return results::stored_scatter(experiment_.stored(), clearance_.series, moved.metric, request_.criteria.threshold,
                                   std::time(nullptr));
  }

  std::vector<MovedMetric> beyond_scatter(std::vector<MovedMetric> moves) {
    std::erase_if(moves, [&](const MovedMetric& moved) {
      const double scatter = scatter_in(moved);
      const bool is_luck = search::is_within_scatter(moved, scatter);
      if (is_luck) {
        put_down_to_scatter(moved, scatter);
      }
      return is_luck;
    });
    return moves;
  }

  /// Whether the pair's verdicts can be relied on.
  bool is_decided(const Comparison& ends) {
    if (ends.failure || (!ends.workload_change && search::leaves_doubt(ends))) {
      fail(
          ends.failure ? ends.why_failed() + "."
          : ends.pace_is_unclear
              ? fmt::format("The launches do not tell whether the tip is slower than {}; `cubisect compare` shows why. "
                            "To go on, "
                            "accept the change that is listed, or name a later start with --cleared REV.",
                            short_hash(ends.request.base.commit))
              : fmt::format("After {} it is undecided whether the tip is slower than {}; `cubisect compare` shows why.",
                            counted(ends.runs, "run"), short_hash(ends.request.base.commit)));
    }
    return !ends.failure;
  }

  /// No pair can judge across a commit whose launches stand for other work. Once the user has accepted it, what lies
  /// before it and what lies after it are accounted for apart. False if there is none.
  bool account_around_accepted(const Comparison& ends) {
    const std::string& base = ends.request.base.commit;
    const std::vector<Finding> findings = between(base);
    const auto accepted = std::ranges::find(findings, State::accepted, &Finding::state);
    if (accepted == findings.end()) {
      return false;
    }
    if (accepted->base != base) {
      account_for_stretch(base, accepted->base, "before a change that was accepted");
    }
    account_from(accepted->commit.hash);
    return true;
  }

  void account_from(const std::string& commit) {
    if (commit == tip_) {
      return;
    }
    if (const auto after = check_.pair(commit, tip_, request_.criteria)) {
      account_for(net_of(*after));
    } else {
      fail("The time ran out before the tip was set against " + short_hash(commit) + ".");
    }
  }

  void account_for(const Comparison& ends) {
    if ((ends.pace_is_unclear && account_around_accepted(ends)) || !is_decided(ends)) {
      return;
    }
    if (const auto faults = search::unaccounted_faults(ends, between(ends.request.base.commit)); !faults.empty()) {
      raise(whole(ends, State::wrong, {{faults.front().metric}}, faults.front().what));
    }
    if (request_.bisect && !search::unaccounted_faults(ends, {}).empty() && account_around_wrong(ends)) {
      return;
    }
    auto rest = ends.workload_change ? std::vector<MovedMetric>()
                                     : beyond_scatter(search::unaccounted(ends, between(ends.request.base.commit)));
    if (rest.empty() && !ends.workload_change) {
      return;
    }
    Finding slower = whole(ends, State::confirmed, rest);
    if (!ends.workload_change && std::ranges::all_of(between(ends.request.base.commit), [](const Finding& one) {
          return one.state == State::environment;
        })) {
      slower.reasons = ends.reasons;
      slower.id = record(experiment_, target_, slower, request_.criteria.threshold);
      check_.read_again();
      if (!check_.searches(ends)) {
        return;
      }
      check_.locate(slower);
    } else if (check_.searches(ends) || ends.workload_change) {
      record(experiment_, target_, check_.search_between(slower.base, tip_), tip_, slower, request_.criteria.threshold);
      check_.read_again();
    } else {
      raise(whole(ends, State::confirmed, rest, "beyond the changes that are listed among these commits"));
      return;
    }
    weigh(check_.search_between(slower.base, tip_), ends);
  }

  /// A wrong commit may be fast by doing less, so what lies before it and what lies after it are accounted for apart.
  /// False if the commit could not be found.
  bool account_around_wrong(const Comparison& ends) {
    const std::string& base = ends.request.base.commit;
    const search::SearchResult& result = check_.search_between(base, tip_);
    const auto first =
        std::ranges::find_if(result.culprits, [](const search::Culprit& one) { return !one.failure.empty(); });
    if (first == result.culprits.end()) {
      return false;
    }
    const Commit commit = experiment_.project().commit_record(first->merge.value_or(first->commit));
    for (Finding wrong : between(base)) {
      if (wrong.state == State::wrong && wrong.spans_commits()) {
        wrong.commit = commit;
        wrong.base = commit.parents.front();
        check_.save({wrong});
        break;
      }
    }
    record(experiment_, target_, result, tip_, whole(ends, State::confirmed, {}), request_.criteria.threshold);
    check_.read_again();
    account_from(commit.hash);
    return true;
  }

  /// A bisect keeps its own accounts. What they leave over is raised as it is.
  void weigh(const search::SearchResult& result, const Comparison& ends) {
    if (result.verdict == search::BisectVerdict::undecided) {
      fail("The search between " + short_hash(result.start) + " and the tip is undecided.");
      return;
    }
    for (const search::Account& account : result.accounts) {
      if (account.scatter > 0 && result.verdict == search::BisectVerdict::no_change) {
        put_down_to_scatter(search::as_moved(account.change), account.scatter);
      }
    }
    const auto rest = search::left_over_by(result, ends, between(ends.request.base.commit));
    raise(whole(ends, State::confirmed, ends.workload_change ? beyond_scatter(rest) : rest,
                "beyond the changes that are listed among these commits"));
  }

  /// What the line has gained is accounted for, but it may also have lost a gain.
  void account_for_rewrite(const std::string& cleared) {
    auto ends = check_.pair(cleared, tip_, request_.criteria);
    const bool has_other_base = !clearance_.against.empty();
    if (ends && ends->workload_change && has_other_base) {
      ends = check_.pair_across_workloads(*ends);
    }
    if (!ends || (!has_other_base && (ends->failure || ends->workload_change))) {
      fail("The tip could not be set against " + short_hash(cleared) +
           ", which was cleared; --cleared REV names another commit.");
    } else if ((!ends->failure || ends->failure->side != Turn::base) && is_decided(*ends)) {
      raise_now(whole(*ends, State::confirmed,
                      beyond_scatter(search::lost_in_rewrite(*ends, between(clearance_.against))),
                      "against the last cleared tip, which a rewrite has taken off the branch"));
    }
  }

  void raise(const Finding& rest) {
    if (rest.metrics.empty()) {
      return;
    }
    const search::Room room = search::room_for(rest, series_.timeline, series_.stored);
    if (room == search::Room::free) {
      check_.save({rest});
    } else if (room == search::Room::taken) {
      fail("The tip is worse than " + short_hash(rest.base) + " by more than the listed changes account for.");
    }
  }

  /// For what cannot wait for the next tip. Where its commit has a finding already, it is raised under that one's id.
  void raise_now(Finding rest) {
    const search::Room room = search::room_for(rest, series_.timeline, series_.stored);
    if (rest.metrics.empty() || room == search::Room::free) {
      raise(rest);
      return;
    }
    const Finding& known =
        *std::ranges::find(series_.stored, rest.commit.hash, [](const Finding& one) { return one.commit.hash; });
    if (room == search::Room::taken || (known.state == State::confirmed && was_known_when_cleared(known))) {
      rest.id = known.id;
      rest.worse = true;
      without_room_.push_back(std::move(rest));
    }
  }

  Experiment& experiment_;
  const flags::Target& target_;
  const NightlyRequest& request_;
  search::NightlyReport& report_;
  const std::string& tip_;
  const flags::Benchmark& benchmark_;
  SeriesCheck check_;
  const results::StoredSeries& series_;
  search::Clearance clearance_;
  db::ClearedTip cleared_;
  Origins origins_;
  std::vector<Finding> without_room_;
};

}  // namespace

void check_tip(Experiment& experiment, const flags::Target& target, const NightlyRequest& request,
               search::NightlyReport& report) {
  TipCheck(experiment, target, request, report).run();
}

}  // namespace cubisect::investigate
