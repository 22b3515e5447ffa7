#pragma once

#include <chrono>
#include <ctime>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "flags/plan.hpp"
#include "harness/gpu/machine.hpp"
#include "harness/inspect/inspector.hpp"
#include "harness/model/run.hpp"
#include "harness/stats/order.hpp"
#include "harness/stats/paired_test.hpp"
#include "harness/workspace/build.hpp"
#include "probes/device/reading.hpp"

namespace cubisect::measure {

/// When --max-time runs out, if ever.
class Deadline {
 public:
  Deadline() = default;
  explicit Deadline(std::optional<double> seconds) : seconds_(seconds) {}

  [[nodiscard]] std::optional<double> seconds_left() const {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
    return seconds_ ? std::optional(*seconds_ - spent.count()) : std::nullopt;
  }
  [[nodiscard]] bool passed() const { return seconds_left().value_or(1) <= 0; }
  /// The one that passes after this share of the time.
  [[nodiscard]] Deadline earlier(double share) const {
    Deadline deadline = *this;
    deadline.seconds_ = seconds_ ? std::optional(share * *seconds_) : std::nullopt;
    return deadline;
  }

 private:
  std::optional<double> seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// A job's `name` is equal where its results would be filed alike, so that an executor knows it again after an
// interruption. One without a name is always new.

/// Runs of one side alone. With no runs, it is just a build.
struct SampleJob {
  workspace::BuildRequest build;
  int runs = 1;
  Pass pass = Pass::timed;
  Deadline deadline;  ///< For what still waits in a queue by then: it comes back with fewer runs.
  std::string name;
  KernelSought kernel;  ///< For the passes that look into one.
};

/// Interleaved runs of two sides, until the test is settled.
struct PairJob {
  workspace::BuildRequest base;
  workspace::BuildRequest head;
  Request request;
  stats::PairedTest test{request};  ///< Has had runs only where the executor `stays_on_one_card`.
  Deadline deadline;
  bool stop_if_workloads_differ = false;
  std::string name;
};

/// Compiles of one kernel along a row of commits, whose ends are built first. It takes no card.
struct InspectJob {
  inspect::InspectRequest request;
  Deadline deadline;
};

/// One try at a job, in another process and perhaps on another machine.
struct Attempt {
  std::string id;  ///< Unique, and the same when an interruption has the try reported again.
  std::string host;
  std::string gpu_uuid;
  std::string driver_version;
  std::map<Turn, std::string> toolchains;  ///< As the machine that built each side saw its own.
};

struct CardCheck {
  device::Reading reading;
  device::Judgement judgement;
};

/// Hears of each result as it arrives, so that an interruption loses none.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual void built(Turn /*side*/, const workspace::BuildResult& /*result*/) {}
  /// The results that follow come from there. A comparison starts over with each attempt.
  virtual void began(const Attempt& /*attempt*/) {}
  virtual void ran(Turn /*side*/, const Run& /*run*/) {}
  virtual void inspected(const Inspection& /*found*/) {}
  virtual void checked_card(const CardCheck& /*check*/) {}
  virtual void order_matters(const stats::OrderEffect& /*effect*/) {}
};

/// Builds and runs somewhere. A job runs whole on one card, stopping rule included. Knows nothing of the database.
class Executor {
 public:
  virtual ~Executor() = default;

  /// As far as it is known before a job runs.
  [[nodiscard]] virtual const gpu::Machine& machine() = 0;
  [[nodiscard]] virtual workspace::Toolchain toolchain(const flags::Plan& plan) = 0;
  [[nodiscard]] virtual bool stays_on_one_card() const { return true; }
  /// Where it does not: has each job check the card that it gets, against these past readings.
  virtual void check_cards(const device::Past& /*past*/) {}

  [[nodiscard]] virtual std::optional<Failure> run(const SampleJob& job, Listener& listener) = 0;
  [[nodiscard]] virtual std::optional<Failure> run(PairJob job, Listener& listener) = 0;
  /// The listener hears nothing if that cannot be done.
  virtual void inspect(const InspectJob& /*job*/, Listener& /*listener*/) {}

  /// How many commits it is worth telling `foresee` of.
  [[nodiscard]] virtual std::size_t foresight() const { return 0; }
  /// Jobs that are likely to be asked for, the soonest first, to work on during the next `run`. Replaces the last list.
  virtual void foresee(const std::vector<SampleJob>& /*jobs*/) {}
  /// The builds of these contents are wanted again, so others should make room first.
  virtual void keep(std::set<std::string> content_keys) = 0;
};

}  // namespace cubisect::measure
