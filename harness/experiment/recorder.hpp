#pragma once

#include "harness/experiment/experiment.hpp"
#include "harness/model/workload_texts.hpp"

namespace cubisect {

/// Stores what an executor reports of one job.
class Experiment::Recorder : public measure::Listener {
 public:
  Recorder(Experiment& experiment, const Subject& base, const Subject& head)
      : experiment_(experiment), base_(base), head_(head) {}

  void built(Turn side, const workspace::BuildResult& result) override;
  void began(const measure::Attempt& attempt) override;
  void ran(Turn side, const Run& run) override;
  void inspected(const Inspection& found) override { inspection = found; }
  void checked_card(const measure::CardCheck& check) override;
  void order_matters(const stats::OrderEffect& effect) override;

  /// With the environment of where it ran, and of what the run has `seen`.
  [[nodiscard]] Measurement filed_under(Turn side, const Environment& seen);

  /// What runs are filed under; none outside a comparison. It is begun with the first run, unless it has an id.
  std::optional<db::PairRecord> comparison;
  int first_order = 0;    ///< Of the next run in that comparison.
  std::vector<Run> runs;  ///< Of that comparison.
  bool built_any = false;
  int count = 0;
  std::vector<std::string> failed_checks;
  std::vector<Run> observed;  ///< Those of passes that give no times, which are left to the caller.
  Inspection inspection;

 private:
  [[nodiscard]] const Subject& subject(Turn side) const { return side == Turn::base ? base_ : head_; }

  Experiment& experiment_;
  const Subject& base_;
  const Subject& head_;
  std::optional<measure::Attempt> attempt_;
  int runs_of_attempt_ = 0;
  WorkloadTexts workloads_;
};

}  // namespace cubisect
