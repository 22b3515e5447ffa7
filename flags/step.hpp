#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "probes/profile.hpp"

namespace cubisect::flags {

using Arguments = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

/// One command. Inside a Recipe or a Plan its text still has placeholders: call `fill` before running or showing it.
struct Step {
  std::string name;
  Arguments command;
  std::string cwd = "{source}";
  Variables env;                  ///< Added to the environment.
  std::string stdin_file;         ///< Empty for none.
  std::optional<double> timeout;  ///< In seconds.
  Arguments wrapper;              ///< Goes in front of `command`.
  int retries = 0;                ///< Further tries after a failure.
  bool shell = false;             ///< The last argument is shell text, so `fill` quotes the paths that it puts there.
  bool on_driver = false;         ///< A build step that stays out of a cluster's jobs, since it needs the network.

  bool operator==(const Step&) const = default;
};

enum class Profiler { cupti, ncu, none, code };

/// As a recipe spells it.
[[nodiscard]] std::string to_string(Profiler profiler);

/// What the probe records beside kernels.
struct Collect {
  bool copies = false;
  bool memory = false;
  bool nvtx = false;

  bool operator==(const Collect&) const = default;
};

/// `output/NAME`: the regex's first group, at its last match in what the program printed.
struct OutputMetric {
  std::string name;
  std::string regex;
  probes::Better better = probes::Better::neither;
  std::string unit;
  std::string decimal;  ///< The decimal mark, "." or ","; empty where the number must show it.

  bool operator==(const OutputMetric&) const = default;
};

/// A metric that must stay within `absolute + relative * |base|` of the base commit's value.
struct MetricCheck {
  std::string metric;  ///< A whole path, such as `output/tracks`.
  double relative = 0;
  double absolute = 0;

  bool operator==(const MetricCheck&) const = default;
};

/// What a correct run looks like.
struct Checks {
  std::vector<MetricCheck> metrics;
  std::vector<std::string> must_appear;  ///< Plain text, looked for in what the program printed.
  std::vector<std::string> must_not_appear;

  bool operator==(const Checks&) const = default;
};

struct NcuOptions {
  Arguments wrapper;  ///< Goes in front of ncu itself, such as `sudo`.
  Arguments args;     ///< Further options for ncu.

  bool operator==(const NcuOptions&) const = default;
};

/// A report that a run prints or writes, in a format that `import` knows too.
struct Report {
  std::string format;
  std::string file;  ///< Absolute after `fill`. Empty for what the program prints.

  bool operator==(const Report&) const = default;
};

/// A step that is measured, and how to read it. Every regex is valid RE2.
struct Benchmark {
  Step step;  ///< Its name is the benchmark's.
  Profiler profiler = Profiler::cupti;
  int warmup = 1;            ///< Discarded runs after a build.
  std::string event_marker;  ///< The kernel that starts an event; empty for none.
  int skip_events = 0;       ///< Leave out the first so many events.
  std::string nvtx_range;    ///< Leave out all outside this range; empty for no limit.
  Collect collect;
  bool counters = false;  ///< Also measure achieved occupancy.
  std::vector<probes::KernelGroup> kernel_groups;
  std::vector<OutputMetric> metrics;
  std::vector<std::string> watch;  ///< Metric globs; empty for the default set.
  Checks checks;
  std::string workload;  ///< A regex: the text that it catches must match across a pair. Empty for none.
  NcuOptions ncu;
  std::vector<Report> readers;
  Arguments prepare;   ///< Runs before each run, untimed, with the step's folder, variables, wrapper and timeout.
  Arguments binaries;  ///< Globs of the files that the profiler `code` reads, from the step's folder.

  /// The profiler `code` reads the build and runs nothing: it needs no card, and one reading is exact.
  [[nodiscard]] bool only_reads() const { return profiler == Profiler::code; }
  [[nodiscard]] bool needs_gpu() const { return profiler == Profiler::cupti || profiler == Profiler::ncu; }
  bool operator==(const Benchmark&) const = default;
};

/// The benchmark under the profiler `code`, without all that serves a run.
[[nodiscard]] Benchmark for_reading(const Benchmark& benchmark);

/// A file or folder from outside the repository, linked into the slot.
struct Input {
  std::string path;    ///< Where the link goes: relative, and inside `{source}`.
  std::string origin;  ///< What it points to; absolute after `fill`.

  bool operator==(const Input&) const = default;
};

struct Patch {
  std::string rule;
  std::string path;  ///< As the recipe wrote it.
  std::string content;

  bool operator==(const Patch&) const = default;
};

}  // namespace cubisect::flags
