#pragma once

#include <map>
#include <string>

#include "harness/process/process.hpp"

namespace cubisect::process {

/// What a step without a `timeout` gets one from.
struct KnownTimes {
  std::map<std::string, double> builds;  ///< By step: the most seconds that it has taken.
  double run = 0;                        ///< Likewise for the benchmark; 0 where it has never run.
  double deadline = 0;                   ///< Of --max-time, in seconds since 1970; 0 for none.
};

enum class StepKind { build, run };

/// In seconds. `longest` is 0 for a step that has never ended, and `left` is the time until --max-time runs out.
[[nodiscard]] double chosen_timeout(StepKind kind, double longest, double left);

/// Gives a timeout to a process that has none. If that strikes, `run` throws a site error, so that no commit is blamed.
void limit_time(ProcessSpec& spec, const std::string& name, StepKind kind, double longest, double deadline);

}  // namespace cubisect::process
