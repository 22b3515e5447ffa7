#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "flags/plan.hpp"
#include "harness/process/process.hpp"

namespace cubisect::workspace {

/// A whole environment, not additions to ours.
using process::Environment;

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
};

struct StepRecord {
  std::string name;
  double seconds = 0;
  std::filesystem::path log;
};

/// The commit's fault. The machine's faults, such as a full disk, are SiteErrors.
struct BuildFailure {
  std::string stage;  ///< A step's name, or `checkout`, `patch` or `activate`.
  std::string message;
  std::string log_tail;
  std::vector<StepRecord> steps;  ///< Those that ran, the failed one last.
};

/// Told of each stage as it starts: `checkout`, then the steps' names.
using OnStep = std::function<void(const std::string& stage)>;

}  // namespace cubisect::workspace
