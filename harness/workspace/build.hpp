#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <string>
#include <variant>
#include <vector>

#include "flags/places.hpp"
#include "flags/plan.hpp"
#include "harness/git/mount.hpp"
#include "harness/model/run.hpp"
#include "harness/process/process.hpp"
#include "harness/process/time_limit.hpp"

namespace cubisect::git {
class Repository;
}

namespace cubisect::workspace {

struct Toolchain {
  std::string text;         ///< Each `toolchain` command with its output, and the variables that steer compilers.
  std::string fingerprint;  ///< Of the text.
};

struct BuildRequest {
  std::string commit;
  std::string content_key;  ///< From Repository::content_key.
  flags::Plan plan;         ///< It carries the checkout settings too. Its `skip` is the caller's to heed.
  std::string gpu_arch;     ///< Needed only where the Plan uses it.
  bool fresh = false;       ///< Build from nothing, whatever slots and ccache hold: a test of the site.
  process::KnownTimes times;
  FileEdits patch;                 ///< The Side's.
  std::vector<git::Mount> mounts;  ///< The dependencies that the Plan names, as the commit pins them.
};

/// Some of a build's steps, where they do not all run on one machine. The first stretch also lays out the sources.
struct StepRange {
  std::size_t first = 0;
  std::size_t end = std::numeric_limits<std::size_t>::max();
  bool clean = false;  ///< Even for an incremental recipe.
};

struct StepRecord {
  std::string name;
  double seconds = 0;
  std::filesystem::path log;
  std::string host;
};

struct BuildResult {
  std::vector<StepRecord> steps;  ///< Those that ran, a failed one last.
  std::optional<Failure> failure;
  bool may_start_over = false;  ///< The step has tries left, but only on a clean slot, which its StepRange cannot make.

  [[nodiscard]] double seconds() const {
    return std::accumulate(steps.begin(), steps.end(), 0.0,
                           [](double sum, const StepRecord& step) { return sum + step.seconds; });
  }
};

/// A finished build. Its slot is left alone for as long as this object, or a copy of it, lives.
struct BuiltSlot {
  flags::Places places;          ///< All but `probe`, `trace_dir` and `scratch`, which belong to a run.
  flags::Variables environment;  ///< Ours after `activate`: what the benchmark's own `env` is added to.
  std::shared_ptr<const void> pin;
  const git::Repository* repository = nullptr;

  [[nodiscard]] std::filesystem::path folder() const { return std::filesystem::path(places.source).parent_path(); }
};

struct Options {
  std::filesystem::path work_dir;
  std::filesystem::path recipe_dir;
  std::size_t slots = 6;                    ///< Exceeded only while all are pinned.
  int jobs = 0;                             ///< 0 for one on each core that the building process may use.
  bool incremental = false;                 ///< The recipe's.
  std::vector<flags::Arguments> toolchain;  ///< The recipe's.
  bool one_at_a_time = false;               ///< No two slots ever build or run at once. See CompilerCache.
};

/// Told of each stage as it starts: `checkout`, then the steps' names.
using OnStep = std::function<void(const std::string& stage)>;
using OnBuilt = std::function<void(const BuildResult& result)>;

}  // namespace cubisect::workspace
