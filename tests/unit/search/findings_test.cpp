#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "harness/search/by_hand.hpp"
#include "harness/search/clearing.hpp"
#include "harness/search/condition.hpp"
#include "harness/search/judge.hpp"
#include "harness/search/listing.hpp"
#include "harness/search/nightly.hpp"

namespace cubisect::search {
namespace {

/// By commit, whose hash is its number: the values of `output/a` and `output/b`.
using Costs = std::map<int, std::array<double, 2>>;

Timeline timeline_of(const Costs& costs) {
  History history{.metrics = {{{"output/a", "", probes::Better::lower}}, {{"output/b", "", probes::Better::lower}}}};
  for (const auto& [commit, values] : costs) {
    history.points.push_back(
        {.commit = {std::to_string(commit), {std::to_string(commit - 1)}}, .position = commit, .measurement = commit});
    for (std::size_t n = 0; n < values.size(); ++n) {
      history.metrics[n].values.push_back({values[n], values[n], values[n], 3});
    }
  }
  return {history, {}};
}

Timeline timeline_of_a(const std::vector<double>& values) {
  Costs costs;
  for (const double value : values) {
    costs.emplace(costs.size(), std::array{value, 1.0});
  }
  return timeline_of(costs);
}

Finding finding_at(int base, int commit, State state, double ratio, const std::string& id = "") {
  return {.id = id,
          .commit = {std::to_string(commit), {std::to_string(commit - 1)}},
          .base = std::to_string(base),
          .state = state,
          .metrics = {{"output/a", ratio, ratio, ratio}}};
}

std::string in_words(const std::vector<Finding>& findings) {
  std::vector<std::string> words;
  words.reserve(findings.size());
  for (const Finding& one : findings) {
    words.push_back(fmt::format("{}{}..{} {} {} {:.3g}", one.id.empty() ? "" : one.id + " ", one.base, one.commit.hash,
                                name_of(one.state), one.metrics.front().metric.substr(7), one.metrics.front().ratio));
  }
  return fmt::to_string(fmt::join(words, ", "));
}

std::string listed(const Timeline& timeline, const std::vector<Finding>& stored = {}) {
  return in_words(worth_telling(timeline, list_findings(timeline, stored)));
}

TEST(Listing, AStepBesideALargerOneKeepsItsSizeAndItsId) {
  const auto timeline = timeline_of({{0, {100, 1}}, {1, {100, 1}}, {40, {100, 1}}, {60, {103, 1}}, {100, {67, 1}}});
  EXPECT_EQ(listed(timeline, {finding_at(40, 60, State::suspected, 1.03, "x")}),
            "x 40..60 fixed a 1.03, 60..100 suspected a 0.65");
  EXPECT_EQ(listed(timeline_of_a({100, 100, 110, 103, 103})), "1..2 suspected a 1.1, 2..3 suspected a 0.936");
}

TEST(Listing, WhatWasListedIsFixedAndNotLostOnceItLooksLikeASpike) {
  const auto timeline = timeline_of_a({100, 100, 150, 100, 100});
  EXPECT_EQ(listed(timeline), "");
  for (const State state : {State::suspected, State::confirmed}) {
    EXPECT_EQ(listed(timeline, {finding_at(1, 2, state, 1.5, "x")}), "x 1..2 fixed a 1.5, 2..3 suspected a 0.667");
  }
  EXPECT_EQ(listed(timeline_of_a({100, 100, 100}), {finding_at(1, 2, State::suspected, 1.5, "x")}), "");
}

TEST(Listing, EachChangeIsWhatItsOwnCommitsShowInWhateverOrderTheyAreMeasured) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<double> truth{100};
    std::vector<int> order{0};
    for (int commit = 1; commit < 12; ++commit) {
      truth.push_back(truth.back() * std::array{1.0, 1.0, 1.0, 1.0, 1.03, 1.5, 1 / 1.03, 0.6}[random() % 8]);
      order.push_back(commit);
    }
    std::ranges::shuffle(order, random);
    Costs costs;
    for (const int commit : order) {
      costs[commit] = {truth[commit], 1};
      for (const PlacedFinding& entry : list_findings(timeline_of(costs), {})) {
        const double own = truth[std::stoi(entry.finding.commit.hash)] / truth[std::stoi(entry.finding.base)];
        ASSERT_NEAR(entry.finding.metrics.front().ratio / own, 1, 0.011) << trial;
      }
    }
  }
}

TEST(Listing, APairSettlesOnlyWhatItLookedAt) {
  const auto timeline = timeline_of({{0, {100, 100}}, {1, {80, 105}}});
  Finding gain = finding_at(0, 1, State::confirmed, 0.8, "x");
  EXPECT_EQ(listed(timeline, {gain}), "x 0..1 confirmed a 0.8");
  for (const Criteria& narrow : {Criteria{.watch = {"output/a"}}, Criteria{.threshold = 0.1}}) {
    gain.criteria = narrow;
    EXPECT_EQ(listed(timeline, {gain}), "x 0..1 suspected b 1.05");
  }
}

TEST(Listing, ACoarseFindingByHandGivesWayToTheStepsInsideIt) {
  Finding coarse = finding_at(0, 5, State::confirmed, 1.5, "x");
  coarse.by_hand = true;
  EXPECT_EQ(listed(timeline_of({{0, {100, 1}}, {5, {150, 1}}}), {coarse}), "x 0..5 confirmed a 1.5");
  EXPECT_EQ(listed(timeline_of_a({100, 100, 120, 120, 150, 150}), {coarse}),
            "x 1..2 suspected a 1.2, 3..4 suspected a 1.25");
}

/// What a `compare` with this result stores.
std::string compared(const Timeline& timeline, const std::vector<Finding>& stored, int base, int head, double ratio,
                     const Criteria& criteria = {}) {
  const Change change = std::abs(ratio - 1) < criteria.threshold ? Change::same : Change::slower;
  Comparison ends{
      .request = {.criteria = criteria},
      .outcome = change,
      .metrics = {
          {.metric = "output/a", .base = 1, .head = ratio, .ratio = ratio, .verdict = change, .watched = true}}};
  judge(ends, {}, {});
  Finding span = finding_at(base, head, State::suspected, 1);
  span.metrics.clear();
  const auto entries = list_findings(timeline, stored);
  const auto found = finding_of(timeline, entries, stored, span, ends);
  return found ? in_words(fit_in(timeline, entries, {*found})) : "";
}

TEST(ByHand, ConfirmsOrDismissesASuspectUnderItsId) {
  const std::vector stored{finding_at(1, 2, State::suspected, 1.05, "x")};
  const auto stepped = timeline_of_a({100, 100, 105, 105});
  EXPECT_EQ(compared(stepped, stored, 1, 2, 1.05), "x 1..2 confirmed a 1.05");
  EXPECT_EQ(compared(stepped, stored, 0, 3, 1.05), "x 1..2 confirmed a 1.05");
  EXPECT_EQ(compared(timeline_of_a({100, 100, 100, 100}), stored, 1, 2, 1), "x 1..2 dismissed a 1.05");
}

TEST(ByHand, SettlesNothingThatItsEndsOrCriteriaCannotTell) {
  const std::vector stored{finding_at(1, 2, State::suspected, 1.05, "x")};
  const auto stepped = timeline_of_a({100, 100, 105, 105});
  EXPECT_EQ(compared(stepped, stored, 0, 3, 1.3), "");
  EXPECT_EQ(compared(stepped, stored, 0, 3, 1), "");
  EXPECT_EQ(compared(stepped, stored, 1, 2, 1.05, {.threshold = 0.1}), "");
  EXPECT_EQ(compared(stepped, stored, 1, 2, 1, {.watch = {"output/b"}}), "");
  EXPECT_EQ(compared(timeline_of_a({100, 120, 120, 150}), {}, 0, 3, 1.5), "");
}

TEST(ByHand, WhatLiesInsideAnAcceptedChangeIsAccepted) {
  const auto timeline = timeline_of_a({100, 120, 120, 150, 150});
  const auto entries = list_findings(timeline, {finding_at(0, 4, State::accepted, 1.5, "x")});
  EXPECT_EQ(in_words(fit_in(timeline, entries,
                            {finding_at(0, 1, State::confirmed, 1.2), finding_at(2, 3, State::confirmed, 1.25)})),
            "x 0..1 accepted a 1.2, 2..3 accepted a 1.25");
}

TEST(Nightly, RaisesWhatWasFoundByHandOnlyAmongItsOwnCommitsAndCriteria) {
  const auto timeline = timeline_of_a(std::vector<double>(40, 100));
  const auto raises = [&](int commit, double ratio, bool by_hand) {
    Finding finding = finding_at(commit - 1, commit, State::confirmed, ratio);
    finding.worse = true;
    finding.by_hand = by_hand;
    NightlyReport report;
    report.add(timeline, {finding}, {finding}, {37, 39}, true, {});
    return report.verdict() == NightlyVerdict::regression;
  };
  EXPECT_TRUE(raises(38, 1.5, true));
  EXPECT_TRUE(raises(2, 1.5, false));
  EXPECT_FALSE(raises(2, 1.5, true));
  EXPECT_FALSE(raises(38, 1.01, true));
}

TEST(Condition, TheWorstOpenRegressionLeads) {
  std::vector findings{finding_at(0, 1, State::confirmed, 1.5), finding_at(1, 2, State::accepted, 3),
                       finding_at(2, 3, State::confirmed, 1.03)};
  std::ranges::for_each(findings, [](Finding& finding) { finding.worse = true; });
  put_urgent_first(findings);
  EXPECT_EQ(in_words(findings), "0..1 confirmed a 1.5, 2..3 confirmed a 1.03, 1..2 accepted a 3");
}

TEST(Judge, OtherWorkIsNeitherWrongNorSlower) {
  const auto verdict = [](const std::string& workload, double sum) {
    const auto side = [](const std::string& text, double value) {
      return Observed{
          .printed_workloads = {text}, .checks = {{"output/sum"}}, .checked = {{"output/sum", {7, value}}}, .runs = 2};
    };
    Comparison comparison{.outcome = Change::slower, .base = side("small", 7), .head = side(workload, sum)};
    judge(comparison, {}, {});
    return comparison.verdict;
  };
  EXPECT_EQ(verdict("small", 7), Verdict::slower);
  EXPECT_EQ(verdict("small", 8), Verdict::wrong);
  EXPECT_EQ(verdict("large", 8), Verdict::workload);
}

TEST(UndoneGains, MatchInElapsedTimeWithinTheirIntervals) {
  const auto undone = [](const std::string& metric, double ratio) {
    Finding gain{.state = State::confirmed, .metrics = {{metric, 0.4, 0.35, 0.45}}};
    Finding revert{.state = State::confirmed, .metrics = {{metric, ratio, ratio - 0.1, ratio + 0.1}}};
    revert.worse = true;
    return undone_gains({gain, revert}, 0.02, [](const Hash&, const Hash&) { return true; }).size();
  };
  EXPECT_EQ(undone("gpu/span", 2.7), 2);
  EXPECT_EQ(undone("gpu/span", 3.5), 0);
  EXPECT_EQ(undone("kernel/fit/time", 2.7), 0);
}

}  // namespace
}  // namespace cubisect::search
