#pragma once

#include "harness/cli/command.hpp"
#include "harness/measure/run.hpp"
#include "harness/model/reason_table.hpp"

namespace cubisect::cli {

/// `profile --lines`.
class HotLines {
 public:
  void add_to(Usage& usage);
  /// Throws now for what would otherwise show only after the run.
  void check(const flags::Benchmark& benchmark, report::Format format) const;
  /// Runs the program once more, if that was asked for. Where there are no lines, the profile gains a warning.
  [[nodiscard]] ReasonTable take(const flags::Benchmark& benchmark, measure::RunSetting setting,
                                 probes::Profile& profile) const;

  [[nodiscard]] bool is_wanted() const { return wanted_; }

 private:
  bool wanted_ = false;
};

}  // namespace cubisect::cli
