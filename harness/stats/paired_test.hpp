#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/model/comparison.hpp"
#include "harness/model/request.hpp"
#include "harness/stats/judge.hpp"
#include "probes/profile.hpp"

namespace cubisect::stats {

/// One comparison, as a state machine that depends only on its request and the runs that it is told:
///
///     PairedTest test(request);
///     while (const auto turn = test.next()) {
///       test.record(run(*turn == Turn::base ? request.base : request.head));
///     }
///     return test.result();
class PairedTest {
 public:
  explicit PairedTest(Request request);

  /// The side to run now; none once the answer is settled or the runs are used up.
  [[nodiscard]] std::optional<Turn> next() const;

  /// The kind of that run: timed, or untraced where the probe may have distorted the elapsed time.
  [[nodiscard]] Pass pass() const { return pass_.value_or(Pass::timed); }

  /// Takes a run of the side that `next` named.
  void record(const probes::Metrics& metrics, bool disturbed = false, Pass pass = Pass::timed);

  /// Whether the last run still waits for its partner.
  [[nodiscard]] bool mid_pair() const { return runs_ % 2 == 1; }

  /// What the whole pairs so far say. To stop early, just ask for it.
  [[nodiscard]] Comparison result() const;

 private:
  [[nodiscard]] Turn turn_of(int run) const;
  void add_pair(const probes::Metrics& base, const probes::Metrics& head);
  [[nodiscard]] std::size_t pairs_for_verdict() const;
  [[nodiscard]] Comparison judged(bool unwatched_too) const;
  [[nodiscard]] MetricResult timed_twin(const Comparison& comparison, const MetricResult& result) const;
  [[nodiscard]] Noise prior_for(const MetricResult& result, const MetricResult& timed) const;
  [[nodiscard]] bool needs_more(const Comparison& comparison, const MetricResult& result) const;
  [[nodiscard]] std::optional<Pass> pass_after_pair();
  void fill_steady_figures(probes::Metrics& base, probes::Metrics& head);

  Request request_;
  std::string key_;
  std::map<std::string, Samples, std::less<>> samples_;
  std::map<std::string, std::string> renamed_;
  probes::Metrics waiting_;
  bool waiting_disturbed_ = false;
  int runs_ = 0;
  int disturbed_runs_ = 0;
  std::size_t timed_pairs_ = 0;
  std::size_t untraced_pairs_ = 0;
  std::size_t least_untraced_pairs_ = 0;  ///< Set once the timed runs have shown the need.
  bool untraced_failed_ = false;
  std::set<std::string> steady_figures_;
  std::optional<Pass> pass_ = Pass::timed;  ///< None once it is settled.
};

}  // namespace cubisect::stats
