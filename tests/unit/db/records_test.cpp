#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "db/commits.hpp"
#include "db/comparisons.hpp"
#include "db/connection.hpp"
#include "db/findings.hpp"
#include "db/lines.hpp"
#include "db/merge.hpp"
#include "db/results.hpp"
#include "tests/unit/db/fixture.hpp"

namespace cubisect::db {
namespace {

using Runs = StoreTest;
using Failures = StoreTest;
using Branch = StoreTest;
using Histories = StoreTest;
using testing::ElementsAre;

std::vector<std::string> line(std::string_view letters) {
  std::vector<std::string> hashes;
  for (const char letter : letters) {
    hashes.emplace_back(1, letter);
  }
  return hashes;
}

TEST_F(Runs, GiveMediansThatLeaveOutDisturbedRunsWhereThereAreOthers) {
  const char* sql = "SELECT runs, median, min, max, disturbed FROM results";
  add_run(store, at("a"), timed(900, true));
  EXPECT_EQ(ask(sql), "1 900 900 900 1");
  add_run(store, at("a"), timed(30));
  add_run(store, at("a"), timed(11));
  EXPECT_EQ(ask(sql), "2 20.5 11 30 0");
  add_run(store, at("a"), timed(12));
  EXPECT_EQ(ask(sql), "3 12 11 30 0");
  EXPECT_EQ(ask("SELECT count(DISTINCT run_id), sum(value) FROM samples"), "4 953");
  EXPECT_EQ(find_stored(store, at("a")).runs, 4);
}

TEST_F(Runs, KeepExactMediansThroughDriftTiesAndDisturbance) {
  std::mt19937 random(1);
  std::vector<double> counted;
  const Transaction all(store.for_writing(), Transaction::Intent::write);
  for (int n = 0; n < 1500; ++n) {
    const bool disturbed = n < 200 || (n > 200 && random() % 10 == 0);
    const double value = static_cast<double>(random() % 20) + (n < 600 ? n : n < 700 ? 0 : -n) / 4.0;
    add_run(store, at("a"), timed(value, disturbed));
    counted.resize(n == 200 ? 0 : counted.size());
    if (n < 200 || !disturbed) {
      counted.insert(std::ranges::upper_bound(counted, value), value);
    }
    const RunSummary expected{std::midpoint(counted[(counted.size() - 1) / 2], counted[counted.size() / 2]),
                              counted.front(), counted.back(), static_cast<int>(counted.size()), n < 200};
    ASSERT_EQ(commit_results(store, "a").at(0).metrics.at(0).summary, expected) << n;
  }
}

TEST_F(Runs, OfOtherWritersCountInMediansAndThoseRolledBackDoNot) {
  for (const double value : {1, 2, 3, 4, 5}) {
    add_run(store, at("a"), timed(value));
  }
  {
    const Transaction abandoned(store.for_writing(), Transaction::Intent::write);
    add_run(store, at("a"), timed(1000));
  }
  Store other(folder / "." / "results.db", Store::Access::write);
  add_run(other, at("a"), timed(6));
  add_run(store, at("a"), timed(7));
  add_run(other, at("a"), timed(8));
  EXPECT_EQ(ask("SELECT runs, median, min, max FROM results"), "8 4.5 1 8");
}

TEST_F(Runs, OfManyMetricsAreWholeAfterTheFirstWasRolledBack) {
  cubisect::Run run;
  for (int n = 0; n < 70; ++n) {
    run.profile.metrics["output/" + std::to_string(n)] = {static_cast<double>(n), "", probes::Better::lower};
  }
  {
    const Transaction abandoned(store.for_writing(), Transaction::Intent::write);
    add_run(store, at("a"), run);
  }
  add_run(store, at("b"), timed(1));
  add_run(store, at("a"), run);
  EXPECT_EQ(ask("SELECT count(*) FROM results WHERE metric = 'output/' || CAST(median AS INTEGER)"), "70");
}

TEST_F(Histories, OfSomeCommitsAndTheirMeasuredNeighbours) {
  set_line(store, line("abcdefghij"));
  for (const std::string& hash : line("jxihfdca")) {
    add_run(store, at(hash), timed(hash[0]));
  }
  EXPECT_EQ(measured_around(store, series, line("ex"), 0), line(""));
  EXPECT_EQ(measured_around(store, series, line("ge"), 2), line("cdfhi"));
  EXPECT_EQ(measured_around(store, series, line("x"), 2), line(""));
  const History history = read_history_of(store, series, line("xfbc"), [](const MetricInfo&) { return true; });
  std::string medians;
  for (const RunSummary& value : history.metrics.at(0).values) {
    medians += static_cast<char>(value.median);
  }
  EXPECT_EQ(medians, "cfx");
}

TEST_F(Runs, NeverPoolAcrossEnvironmentsOrPlans) {
  add_run(store, at("a", "old", "1"), timed(10));
  add_run(store, at("a", "old", "2"), timed(20));
  add_run(store, at("a", "new", "2"), timed(30));
  const char* sql = "SELECT value, runs, median FROM results JOIN environments USING (environment) ORDER BY 1";
  EXPECT_EQ(ask(sql), "1 1 10, 2 1 30");
  EXPECT_EQ(find_stored(store, at("a", "old", "3")).runs, 2);
  EXPECT_EQ(find_stored(store, at("a", "other")).runs, 0);
  EXPECT_EQ(find_stored(store, at("b", "old")).runs, 0);

  adopt_stored(store, at("a", "old"));
  EXPECT_EQ(ask(sql), "1 1 10, 2 1 20");
}

TEST_F(Runs, OfATrialAreNotTheCommitsResult) {
  add_run(store, at("a"), timed(10));
  Measurement trial = at("a", "parent's");
  trial.trial = true;
  add_run(store, trial, timed(20));
  add_failure(store, trial, {"run", "unknown option"});
  EXPECT_EQ(ask("SELECT median FROM results"), "10");
  EXPECT_EQ(ask("SELECT value FROM samples WHERE trial"), "20");
  EXPECT_EQ(ask("SELECT stage FROM failures"), "");
  EXPECT_TRUE(find_stored(store, trial).failure);
}

TEST_F(Runs, AndFailuresAreSharedByCommitsOfEqualContent) {
  const auto holding = [](const char* hash, const char* content) {
    Measurement measurement = at(hash);
    measurement.content_key = content;
    return measurement;
  };
  add_run(store, holding("a", "one"), timed(10));
  add_failure(store, holding("c", "two"), {"compile", "no"});
  for (const Measurement& other : {holding("b", "one"), holding("d", "two"), holding("e", "three")}) {
    adopt_stored(store, other);
    const std::string before = bytes_of(path);
    adopt_stored(store, other);
    EXPECT_EQ(bytes_of(path), before);
  }
  add_run(store, holding("a", "one"), timed(20));
  EXPECT_EQ(ask("SELECT commit_sha, time_ns FROM kernel_results ORDER BY 1"), "a 15, b 15");
  EXPECT_EQ(ask("SELECT commit_sha FROM samples"), "a, a");
  EXPECT_EQ(ask("SELECT commit_sha FROM failures ORDER BY 1"), "c, d");
}

TEST_F(Runs, FillKernelResultsAndCountersAddToThem) {
  add_run(store, at("1234e56"),
          {.profile = {.metrics = {{"kernel/a%2Fb/time", {5, "ns"}},
                                   {"kernel/a%2Fb/launches", {3, "count"}},
                                   {"kernel/a%2Fb/registers", {32, "count"}},
                                   {"kernel/a%2Fb/occupancy", {62.5, "%"}},
                                   {"kernel/a%2Fb/instance/a<int>/time", {4, "ns"}},
                                   {"rank/0/kernel/c/time", {4, "ns"}}}}});
  add_run(store, at("b"), timed(1));
  const char* sql =
      "SELECT kernel, launches, time_ns, occupancy, achieved_occupancy, registers FROM kernel_results "
      "WHERE commit_sha = '1234e56'";
  EXPECT_EQ(ask(sql), "a/b 3 5 62.5 NULL 32");
  EXPECT_FALSE(find_stored(store, at("1234e56")).has_counters);
  add_run(store, at("1234e56"),
          {.profile = {.metrics = {{"kernel/a%2Fb/achieved_occupancy", {55, "%"}}}}, .pass = Pass::counters});
  EXPECT_EQ(ask(sql), "a/b 3 5 62.5 55 32");
  EXPECT_TRUE(find_stored(store, at("1234e56")).has_counters);
  EXPECT_EQ(find_stored(store, at("1234e56")).runs, 1);
}

TEST_F(Runs, AreStoredWholeOrNotAtAllAndOnlyOnce) {
  cubisect::Run run = timed(1);
  run.id = add_run(store, at("a"), run);
  add_run(store, at("a"), run);
  EXPECT_THROW(add_run(store, at("b"), timed(NAN)), std::invalid_argument);
  EXPECT_THAT([&] { add_run(store, at("b"), {.profile = {.metrics = {{"kernel/fit/time", {1, "s"}}}}}); },
              ThrowsError("its series holds it in \"ns\""));
  EXPECT_EQ(ask("SELECT commit_sha, run_id FROM runs"), "a " + run.id);
}

TEST_F(Runs, OfAComparisonComeBackWholeAndInOrder) {
  const Search search = begin_search(store, "a..z", 1);
  PairRecord comparison{series, "a b", search.id, {"a", "plan"}, {"b", "plan"}, {{"driver", "1"}}, "node", "GPU-0", 5};
  comparison.id = begin_comparison(store, comparison);
  cubisect::Run second{timed(2).profile,
                       Pass::timed,
                       7,
                       "node",
                       {"the card was disturbed"},
                       "fp32",
                       {"it's\nwrong", "too"},
                       {{comparison.id, Turn::base, 1}}};
  second.profile.kernels = {{"fit", "fit<2>", 3, 1ULL << 40, {4, 5, 6}, {7, 8, 9}, 10, 11, 12, 37.5, "registers", "ab"},
                            {.name = "fit", .full_name = "fit<1>"}};
  second.profile.environment = at("a").environment;
  second.profile.warnings = {"odd"};
  second.id = add_run(store, at("a"), second);
  cubisect::Run first{.profile = {.environment = at("b").environment}, .pairing = {{comparison.id, Turn::head, 0}}};
  first.id = add_run(store, at("b"), first);
  add_run(store, at("a"), timed(3));
  EXPECT_TRUE(comparison_runs(store, comparison.id) == (std::vector{first, second}));

  PairRecord later{.series = series, .key = "a b", .started = 5, .finished = false};
  later.id = begin_comparison(store, later);
  finish_comparison(store, later.id);
  later.finished = true;
  EXPECT_TRUE(find_comparisons(store, series, "a b") == (std::vector{later, comparison}));
  EXPECT_TRUE(find_comparisons(store, series, "a b", search.id) == std::vector{comparison});
  EXPECT_TRUE(find_comparisons(store, {}, "a b").empty());
}

TEST_F(StoreTest, ResumesOnlyAnUnfinishedSearch) {
  const Search first = begin_search(store, "a..z", 1);
  EXPECT_FALSE(first.resumed);
  EXPECT_FALSE(begin_search(store, "b..z", 2).resumed);
  const Search again = begin_search(store, "a..z", 3);
  EXPECT_EQ(std::tuple(again.id, again.started, again.resumed), std::tuple(first.id, 1, true));
  finish_search(store, first.id, 4);
  EXPECT_NE(begin_search(store, "a..z", 5).id, first.id);
}

TEST_F(StoreTest, ImportsAFileOnceAndKeepsItsRunsApart) {
  std::vector<Import> imports{{at("a"), "hash", "a.csv", 1, {timed(1).profile, timed(3).profile}}};
  EXPECT_EQ(add_imports(store, imports), 2);
  imports.push_back({at("a"), "other hash", "b.csv", 1, {timed(8).profile}});
  EXPECT_EQ(add_imports(store, imports), 1);
  EXPECT_EQ(add_imports(store, imports), 0);
  EXPECT_EQ(ask("SELECT runs, median FROM results"), "3 3");
}

TEST_F(StoreTest, KeepsEachStepOfABuild) {
  add_build(store, {.commit = {"a"}, .steps = {{"configure", 1, "a.log"}, {"compile", 9, "b.log"}}});
  add_build(store, {.commit = {"b"}, .steps = {{"configure", 1, "c.log"}, {"compile", 1, "d.log", false}}});
  EXPECT_EQ(ask("SELECT commit_sha, step, log FROM build_steps WHERE NOT succeeded"), "b compile d.log");
}

TEST_F(StoreTest, KeepsAChangesIdAndItsAcceptance) {
  Finding change{.series = series, .commit = {"d"}, .base = "a", .state = State::suspected, .found = 1};
  change.metrics = {{"kernel/fit/time", 1.2, 1.1, 1.3}, {"gpu/time", 1.1, 1.05, 1.15}};
  const std::string id = save_finding(store, change);
  EXPECT_EQ(save_finding(store, change), id);

  Finding narrowed = change;
  narrowed.id = id;
  narrowed.commit = {"c"};
  narrowed.state = State::confirmed;
  narrowed.raised = true;
  narrowed.metrics.pop_back();
  EXPECT_EQ(save_finding(store, narrowed), id);
  EXPECT_TRUE(read_findings(store) == std::vector{narrowed});
  const std::string other = save_finding(store, change);
  EXPECT_NE(other, id);

  EXPECT_FALSE(accept_finding(store, "unknown", ""));
  EXPECT_TRUE(accept_finding(store, id, "worth it"));
  narrowed.raised = false;
  save_finding(store, narrowed);
  EXPECT_TRUE(read_findings(store).at(1).raised);
  EXPECT_EQ(ask("SELECT commit_sha, state, note FROM changes WHERE ratio = 1.2 ORDER BY 1"),
            "c accepted worth it, d suspected ");

  // Narrowed to a commit that has a change already, it is that one.
  narrowed.id = other;
  EXPECT_EQ(save_finding(store, narrowed), id);
  EXPECT_EQ(ask("SELECT state FROM changes"), "accepted");
  EXPECT_EQ(read_findings(store).size(), 1);
}

TEST_F(StoreTest, RemembersEachSeriesLastSweep) {
  EXPECT_FALSE(find_last_sweep(store, series));
  set_last_sweep(store, series, {"a", 1});
  set_last_sweep(store, series, {"b", 2});
  EXPECT_EQ(find_last_sweep(store, series)->tip, "b");
  EXPECT_FALSE(find_last_sweep(store, {}));
}

TEST_F(StoreTest, MergesAnotherDatabaseOnce) {
  const auto run_at = [](UnixTime time, double nanoseconds) {
    return cubisect::Run{.profile = timed(nanoseconds).profile, .started = time};
  };
  add_run(store, at("a"), run_at(1, 10));
  add_run(store, at("b", "newer"), run_at(9, 1));
  add_run(store, at("d"), run_at(9, 4));
  add_failure(store, at("c"), {.stage = "mended there", .time = 1});
  set_line(store, line("ab"));
  save_finding(store, {.series = series, .commit = {"b"}, .state = State::confirmed, .metrics = {{"gpu/time"}}});

  Store other(folder / "other.db", Store::Access::write);
  cubisect::Run paired = run_at(5, 3);
  paired.pairing = {begin_comparison(other, {.series = series, .key = "b c"}), Turn::head, 0};
  add_run(other, at("c"), paired);
  add_run(other, at("a"), run_at(5, 20));
  add_run(other, at("b", "older"), run_at(5, 2));
  add_failure(other, at("d"), {.stage = "mended here", .time = 5});
  add_failure(other, at("e"), {.stage = "compile", .time = 5});
  add_build(other, {.commit = {"e"}, .steps = {{"compile", 2}}});
  set_line(other, line("abcde"));
  save_finding(other, {.series = series, .commit = {"b"}, .state = State::accepted, .note = "known"});
  for (Store* each : {&store, &other}) {
    add_imports(*each, std::vector<Import>{{at("f"), "hash", "f.csv", 1, {timed(6).profile}}});
  }

  const Merged merged = merge(store, other);
  EXPECT_EQ(std::pair(merged.runs, merged.failures), std::pair(3, 1));
  EXPECT_EQ(ask("SELECT commit_sha, position, runs, median FROM results JOIN commits USING (commit_sha) ORDER BY 1"),
            "a 0 2 15, b 1 1 1, c 2 1 3, d 3 1 4, f NULL 1 6");
  EXPECT_EQ(ask("SELECT commit_sha, stage FROM failures"), "e compile");
  EXPECT_EQ(ask("SELECT state, note, step FROM changes, build_steps"), "accepted known compile");
  EXPECT_TRUE(comparison_runs(store, paired.pairing->comparison) == comparison_runs(other, paired.pairing->comparison));

  const std::string before = bytes_of(path);
  merge(store, other);
  merge(store, Store(path, Store::Access::read));
  EXPECT_TRUE(bytes_of(path) == before);
}

TEST_F(Failures, LastUntilTheCommitHasRun) {
  const Failure failure{"compile", "exit status 1", "error: no", 9};
  add_failure(store, at("a"), failure);
  add_failure(store, at("b"), failure);
  EXPECT_EQ(find_stored(store, at("a", "plan", "another driver")).failure, failure);
  EXPECT_EQ(read_failures(store, "b").at(0).failure, failure);
  EXPECT_EQ(ask("SELECT commit_sha, stage FROM failures"), "a compile, b compile");

  add_run(store, at("a"), timed(1));
  add_run(store, at("b", "patched"), timed(1));
  EXPECT_EQ(ask("SELECT commit_sha FROM failures"), "");
  EXPECT_FALSE(find_stored(store, at("a")).failure);
  EXPECT_TRUE(find_stored(store, at("b")).failure);
  adopt_stored(store, at("b"));
  EXPECT_EQ(ask("SELECT commit_sha FROM failures"), "b");
}

TEST_F(Branch, FollowsTheSweptLine) {
  for (const std::string& hash : line("abcdexyz")) {
    add_commits(store, std::vector<Commit>{{hash}});
  }
  EXPECT_TRUE(read_lines(store).empty());
  const struct {
    const char* what;
    const char* line;
    LineEnd end;
    const char* expected;
  } steps[] = {
      {"shallow", "bc", LineEnd::anywhere, "b0, c1"},
      {"grown, with a moved graft", "cde", LineEnd::anywhere, "b0, c1, d2, e3"},
      {"an older part, deepened", "abc", LineEnd::anywhere, "a-1, b0, c1, d2, e3"},
      {"force-pushed", "abcx", LineEnd::anywhere, "a-1, b0, c1, x2"},
      {"rewound", "ab", LineEnd::tip, "a-1, b0"},
      {"another root", "yz", LineEnd::anywhere, "y0, z1"},
  };
  for (const auto& step : steps) {
    set_line(store, line(step.line), step.end);
    EXPECT_EQ(ask("SELECT commit_sha || position FROM commits WHERE on_branch ORDER BY position"), step.expected)
        << step.what;
  }
  EXPECT_EQ(read_lines(store).size(), 1);
  EXPECT_EQ(ask("SELECT position, on_branch FROM commits WHERE commit_sha = 'a'"), "NULL 0");
}

TEST_F(Branch, CommitsKeepWhatIsKnownOfThem) {
  const Commit commit{"abc1", {"p", "q"}, 86400, "'); DROP TABLE branch; --", {"v1", "v1.0"}};
  add_commits(store, std::vector<Commit>{{"abc1"}, commit, {"abc1"}, {"abd2"}});
  EXPECT_TRUE(find_commits(store, "ABC") == std::vector{commit});
  EXPECT_TRUE(find_commits(store, "v1") == std::vector{commit});
  EXPECT_EQ(find_commits(store, "ab").size(), 2);
  EXPECT_TRUE(find_commits(store, "v").empty());
  EXPECT_EQ(ask("SELECT date FROM commits ORDER BY commit_sha"), "1970-01-02T00:00:00Z, NULL");
}

TEST_F(Histories, AreInBranchOrderWhateverTheOrderOfMeasuring) {
  const std::vector<std::string> hashes = line("abcdefghijklmnopqrstuvwxyz");
  add_run(store, at("off"), timed(-1));
  for (int step = 0; step < 26; ++step) {
    add_run(store, at(hashes[step * 7 % 26]), timed(step * 7 % 26));
  }
  add_run(store, at("c", "plan", "2"), {.profile = {.metrics = {{"gpu/time", {5, "ns"}}}}, .started = 1});
  set_line(store, hashes);

  const History history = read_history(store, series, [](const MetricInfo& metric) { return metric.path[0] == 'k'; });
  ASSERT_EQ(history.metrics.size(), 1);
  std::string order;
  for (std::size_t index = 0; index < history.points.size(); ++index) {
    const Point& point = history.points[index];
    const RunSummary& value = history.metrics[0].values[index];
    order += value.runs > 0 ? point.commit.hash : "_";
    EXPECT_EQ(value.median, value.runs > 0 ? point.position.value_or(-1) : 0);
  }
  EXPECT_EQ(order, "abc_defghijklmnopqrstuvwxyzoff");

  const std::vector<StoredResult> results = commit_results(store, "c");
  ASSERT_EQ(results.size(), 2);
  EXPECT_EQ(results[1].environment.at("driver"), "2");
  EXPECT_EQ(results[1].metrics.at(0).metric.path, "gpu/time");
  EXPECT_TRUE(point_runs(store, results[0].point) == std::vector{results[0].last_run});
  EXPECT_THAT(series_metrics(store, series), ElementsAre(testing::Field(&MetricInfo::path, "gpu/time"),
                                                         testing::Field(&MetricInfo::path, "kernel/fit/time")));
}

}  // namespace
}  // namespace cubisect::db
