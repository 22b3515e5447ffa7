#pragma once

#include <chrono>
#include <ctime>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "flags/plan.hpp"
#include "harness/profiling/machine.hpp"
#include "harness/profiling/run.hpp"
#include "harness/stats/paired_test.hpp"
#include "harness/workspace/build.hpp"

namespace cubisect::measure {

/// One thing to build and run.
struct Side {
  std::string commit;
  std::string content_key;  ///< Sides with equal content and build Plans share a build.
  flags::Plan plan;
};

struct Run {
  profiling::ValidRun result;
  std::time_t started = 0;
};

/// A commit's own fault. The machine's faults are SiteErrors.
struct Failure {
  stats::Turn side = stats::Turn::head;  ///< A job with one side calls it the head.
  bool in_build = false;
  std::string stage;
  std::string message;
  std::string log_tail;
  std::string remedy;
};

/// When --max-time runs out, if ever.
class Deadline {
 public:
  explicit Deadline(std::optional<double> seconds = std::nullopt) : seconds_(seconds) {}

  [[nodiscard]] bool passed(double share = 1) const {
    return seconds_ &&
           std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count() >= share * *seconds_;
  }

 private:
  std::optional<double> seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Runs of one side alone.
struct SampleJob {
  Side side;
  int runs = 1;
  bool counters = false;  ///< Then one more run, for achieved occupancy.
  bool fresh = false;     ///< Build from nothing, whatever is cached.
};

/// Interleaved runs of two sides, until the test is settled.
struct PairJob {
  Side base;
  Side head;
  stats::PairedTest test;
  Deadline deadline;
  bool stop_if_workloads_differ = false;
};

/// Hears of each result as it arrives, so that an interruption loses none.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual void built(stats::Turn side, const std::vector<workspace::StepRecord>& steps, bool succeeded) = 0;
  virtual void ran(stats::Turn side, const Run& run) = 0;
  virtual void counted(const profiling::Counters& counters) = 0;
};

/// Builds and runs somewhere. A job runs whole on one card, stopping rule included. Knows nothing of the database.
class Executor {
 public:
  virtual ~Executor() = default;

  [[nodiscard]] virtual const profiling::Machine& machine() = 0;
  [[nodiscard]] virtual workspace::Toolchain toolchain(const flags::Plan& plan) = 0;

  [[nodiscard]] virtual std::optional<Failure> run(const SampleJob& job, Listener& listener) = 0;
  [[nodiscard]] virtual std::optional<Failure> run(PairJob job, Listener& listener) = 0;

  /// The builds of these contents are wanted again, so others should make room first.
  virtual void keep(std::set<std::string> content_keys) = 0;
};

}  // namespace cubisect::measure
