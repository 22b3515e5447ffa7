#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/commit.hpp"
#include "harness/model/listing.hpp"
#include "harness/model/series.hpp"
#include "harness/model/side.hpp"
#include "probes/profile.hpp"
#include "probes/trace/host_time.hpp"
#include "probes/trace/pc_samples.hpp"

namespace cubisect {

/// A kind of run. Only timed ones give a commit its results.
enum class Pass {
  timed,
  untraced,  ///< For elapsed times without the probe. Where they cannot be taken, it has no metric, and a warning says
             ///< why.
  counters,  ///< For achieved occupancy. Where that cannot be read, the run has no metric, and a warning says why.
  code,      ///< Runs nothing, and lists a kernel's machine code. Like the two below, it is not stored.
  samples,   ///< For where in its code a kernel stalls.
  host,      ///< For where the host's time goes.
};

/// What NVML saw of the card during a run. All is zero or empty where there is no NVML.
struct CardState {
  std::string disturbance;    ///< Such as "1 other process used the GPU"; empty for a quiet run.
  unsigned sm_clock_mhz = 0;  ///< The highest seen.
  unsigned memory_clock_mhz = 0;
  std::vector<std::string> cards;  ///< The UUIDs of those that ran its kernels. They are not stored.

  bool operator==(const CardState&) const = default;
};

/// A run's place in a comparison.
struct Pairing {
  std::string comparison;  ///< From `begin_comparison`.
  Turn side = Turn::base;
  int order = 0;  ///< Runs are read back by this, and then in the order in which they were added.

  bool operator==(const Pairing&) const = default;
};

/// One process of a benchmark, from start to end.
struct Run {
  probes::Profile profile;  ///< Read back, its `environment` is the measurement's.
  Pass pass = Pass::timed;
  UnixTime started = 0;
  std::string host;
  CardState card;
  std::string workload;                    ///< What the benchmark's `workload` regex caught.
  std::vector<std::string> failed_checks;  ///< A phrase for each check on text that failed.
  std::optional<Pairing> pairing;
  /// Unique across databases, and made up where empty. A run whose id is already stored is not stored again.
  std::string id;

  Listing listing;             ///< From `Pass::code`.
  probes::HostTime host_time;  ///< From `Pass::host`.
  probes::PcSamples samples;   ///< From `Pass::samples`.

  /// Such a run stays out of the medians, unless the measurement has no other.
  [[nodiscard]] bool disturbed() const { return !card.disturbance.empty(); }
  bool operator==(const Run&) const = default;
};

enum class FailureKind {
  run,
  launch,  ///< The command, its folder or its input could not be opened.
  build,
};

/// A commit's own fault. The machine's faults are Errors.
struct Failure {
  std::string stage;  ///< A build step's name, or `checkout`, `patch`, `activate`, `prepare` or `run`.
  std::string message;
  std::string log_tail;
  UnixTime time = 0;  ///< When it was stored. The members below are not.
  std::string remedy;
  FailureKind kind = FailureKind::run;
  Turn side = Turn::head;

  bool operator==(const Failure&) const = default;
};

/// Driver, toolchain and the like. Samples never pool across two.
using Environment = std::map<std::string, std::string>;

/// What runs and failures are filed under. Runs pool where series, environment, `key` and content are equal.
struct Measurement {
  Series series;
  Commit commit;
  Environment environment;  ///< Look-ups ignore it.
  std::string key;          ///< Of the resolved Plan and the fingerprints of its inputs.
  /// Equal for commits that are equal under the recipe's `paths`. Empty: the commit shares with no other.
  std::string content_key;
  std::string plan_json;
  std::string plan_key;      ///< Differs between neighbours at a flag boundary.
  std::string workload_key;  ///< Differs between neighbours at a `changes_workload` boundary.
  /// Not the commit's own Plan, such as its parent's flags: stored, but never shown as its result or its failure.
  bool trial = false;
};

/// What a command has spent. Warm-ups, retakes and replayed runs are left out.
struct Effort {
  int builds = 0;
  int runs = 0;
  int compiles = 0;  ///< Of single files, to guide a search.
};

}  // namespace cubisect
