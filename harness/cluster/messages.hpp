#pragma once

#include <ctime>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/error.hpp"
#include "harness/measure/executor.hpp"
#include "harness/workspace/slot_pool.hpp"

// All that passes between cubisect and a worker, as files in the job's folder. Each appears whole or not at all.

namespace cubisect::cluster {

enum class JobKind { build, driver_build, measure };

/// A side, and the slot that cubisect has set aside for it.
struct SlotLease {
  Turn turn = Turn::head;
  workspace::BuildRequest request;
  std::filesystem::path slot;
  workspace::Stamp stamp;
  std::string toolchain;  ///< Of the machine that built it; empty before that.
};

struct Building {
  workspace::StepRange stretch;
  bool only_confirm = false;  ///< Build nothing: tell whether the slot's build is what this machine would make.
};

struct Measuring {
  int runs = 0;
  Pass pass = Pass::timed;
  std::optional<Request> comparison;
  bool stop_if_workloads_differ = false;
  std::optional<std::time_t> deadline;
  std::optional<inspect::InspectRequest> inspection;  ///< In place of runs.
  KernelSought kernel;

  [[nodiscard]] JobKind kind() const { return inspection || pass == Pass::code ? JobKind::build : JobKind::measure; }
};

/// What a worker is to do.
struct Order {
  JobKind kind = JobKind::build;
  std::string name;  ///< Equal for all tries at one piece of work.
  int attempt = 0;
  bool on_cluster = false;
  std::string rather_not_on;  ///< A node.
  std::filesystem::path repository;
  std::string worktree;  ///< The commit that stands for the user's uncommitted files, if a side is that.
  workspace::Options options;
  std::string gpu_model;  ///< To measure on; empty for any.
  std::optional<device::Past> check_card_against;
  std::vector<SlotLease> leases;
  Building building;
  Measuring measuring;

  /// A job that only reads machine code goes where builds go.
  [[nodiscard]] bool takes_card() const {
    return kind == JobKind::measure && !leases.front().request.plan.benchmark.only_reads();
  }
};

/// What a Listener or a Progress would have heard. One member is set, beside `side`.
struct WorkerEvent {
  std::optional<measure::Attempt> began;
  Turn side = Turn::head;
  std::optional<Run> ran;
  std::optional<stats::OrderEffect> order_effect;
  std::optional<measure::CardCheck> card_check;
  std::string note;
  std::optional<Inspection> inspected;
};

/// Something other than the commit kept the worker from its job.
struct WorkerFault {
  std::string problem;
  std::string remedy;
  ErrorKind kind = ErrorKind::input;  ///< With `site`, another try, or another node, may do better.
};

/// A worker's last word. A job that leaves none was cut off.
struct WorkerResult {
  std::string node;
  std::optional<WorkerFault> fault;
  std::optional<Failure> failure;
  workspace::BuildResult build;
  std::optional<workspace::Stamp> stamp;  ///< Of a slot that is now ready.
  std::string toolchain;
  bool stale = false;      ///< A slot did not hold the build that the order named.
  bool cut_short = false;  ///< By the deadline.
};

// Writing throws std::system_error. Reading gives nothing for a file that is not there, or is another release's.

void write_order(const std::filesystem::path& folder, const Order& order);
void write_event(const std::filesystem::path& folder, std::size_t number, const WorkerEvent& event);
void write_result(const std::filesystem::path& folder, const WorkerResult& result);

[[nodiscard]] std::optional<Order> read_order(const std::filesystem::path& folder);
[[nodiscard]] std::optional<WorkerEvent> read_event(const std::filesystem::path& folder, std::size_t number);
[[nodiscard]] std::optional<WorkerResult> read_result(const std::filesystem::path& folder);

/// Its order goes first, so that a worker that starts late does nothing. Files that a dying one holds open may stay.
void remove_job(const std::filesystem::path& folder);

}  // namespace cubisect::cluster
