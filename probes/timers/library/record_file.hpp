#pragma once

#include <climits>
#include <cstdio>

#include "probes/job_rank.hpp"
#include "probes/timers/library/summary.hpp"

namespace cubisect::timers {

/// The record that a process leaves for cubisect. No descriptor is kept, as programs close those that they do not know.
/// If it cannot be written the process ends with status 1, since a run that lacks a process would look fast.
class RecordFile {
 public:
  void set_up(bool clock_was_forced);

  /// From here on, cubisect takes a record with no end for a lost one.
  void mark_started();

  /// False if the process does not run under cubisect.
  [[nodiscard]] bool finish(const TimerSummary& summary);

  /// The child of a fork has a record of its own.
  void forget() { path_[0] = '\0'; }

 private:
  /// Makes the file at the first call. Null if there is to be no record.
  [[nodiscard]] std::FILE* open();

  const char* folder_ = nullptr;
  char path_[PATH_MAX] = {};
  probes::JobRank job_;
  bool clock_was_forced_ = false;
};

}  // namespace cubisect::timers
