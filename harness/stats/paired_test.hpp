#pragma once

#include <map>
#include <optional>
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

  /// Takes a run of the side that `next` named.
  void record(const probes::Metrics& metrics, bool disturbed = false);

  /// Whether the last run still waits for its partner.
  [[nodiscard]] bool mid_pair() const { return runs_ % 2 == 1; }

  /// What the whole pairs so far say. To stop early, just ask for it.
  [[nodiscard]] Comparison result() const;

 private:
  [[nodiscard]] Turn turn_of(int run) const;
  void add_pair(const probes::Metrics& base, const probes::Metrics& head);
  [[nodiscard]] std::size_t pairs_for_verdict() const;
  [[nodiscard]] Comparison judged(bool unwatched_too) const;
  [[nodiscard]] bool settled() const;

  Request request_;
  std::string key_;
  std::map<std::string, Samples, std::less<>> samples_;
  std::map<std::string, std::string> renamed_;
  probes::Metrics waiting_;
  bool waiting_disturbed_ = false;
  int runs_ = 0;
  int disturbed_runs_ = 0;
  bool settled_ = false;
};

}  // namespace cubisect::stats
