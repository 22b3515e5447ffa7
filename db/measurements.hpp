#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "db/store.hpp"
#include "harness/model/run.hpp"

namespace cubisect::db {

/// Stores a run with all that it is filed under, and brings the medians up to date. A timed run also makes this the
/// commit's newest measurement, and clears its earlier failures. Returns the run's id.
std::string add_run(Store& store, const Measurement& measurement, const Run& run);

void add_failure(Store& store, const Measurement& measurement, const Failure& failure);

/// What a sweep needs in order to skip.
struct Stored {
  int runs = 0;  ///< In all environments, disturbed ones included.
  bool has_counters = false;
  std::optional<Failure> failure;  ///< The newest, unless a run has succeeded since.
};

/// What is stored for this series, key and content, from whichever commit. Reads only.
[[nodiscard]] Stored find_stored(const Store& store, const Measurement& measurement);

/// Shows what `find_stored` finds as this commit's own in the views. Call it for each commit that is skipped: it may
/// share another commit's measurement, or have come back to an earlier Plan. Writes only if that changes something.
void adopt_stored(Store& store, const Measurement& measurement);

/// The runs of one file for one commit. Imports with equal series, commit, environment and key pool their runs.
struct Import {
  Measurement measurement;
  std::string content_hash;  ///< Of the file, or of this commit's part of it.
  std::string file;
  UnixTime time = 0;
  std::vector<probes::Profile> runs;
};

/// Stores all or none, leaving out what that series and commit already have. Returns the number of new runs.
int add_imports(Store& store, std::span<const Import> imports);

struct BuildStep {
  std::string name;
  double seconds = 0;
  std::string log;  ///< A path.
  bool succeeded = true;
};

struct BuildRecord {
  Commit commit;
  std::string key;  ///< Of the build's Plan and toolchain.
  std::string host;
  UnixTime started = 0;
  std::vector<BuildStep> steps;
};

void add_build(Store& store, const BuildRecord& build);

/// By name, the most seconds that a build step has taken to succeed.
[[nodiscard]] std::map<std::string, double> longest_build_steps(const Store& store);

/// The median seconds of the latest builds that succeeded; 0 if there are none.
[[nodiscard]] double typical_build(const Store& store);

/// The most seconds that one of the series' latest runs has taken; 0 if it has none.
[[nodiscard]] double longest_run(const Store& store, const Series& series);

}  // namespace cubisect::db
