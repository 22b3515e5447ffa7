#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "flags/places.hpp"
#include "flags/step.hpp"
#include "harness/model/run.hpp"
#include "harness/process/installation.hpp"
#include "harness/process/process.hpp"
#include "harness/process/time_limit.hpp"

namespace cubisect::measure {

/// Where and how a benchmark runs.
struct RunSetting {
  flags::Places places;             ///< `probe` and `trace_dir` are filled in for you.
  flags::Variables environment;     ///< The benchmark's `env` and the probe's variables are added.
  std::filesystem::path trace_dir;  ///< The run's own: empty before it and after it.
  std::filesystem::path log;        ///< Replaced by what the program prints. Empty: pass it on, and read none of it.
  std::filesystem::path probe = process::installed_probe();
  std::filesystem::path timeline;            ///< If given, gets a trace that Perfetto opens.
  bool inherit_input = false;                ///< Without a `stdin`, the program reads ours instead of nothing.
  std::optional<process::KnownTimes> times;  ///< Without them, only its own `timeout` ends it.
  bool lists_samples = false;  ///< A run for samples also gets a listing, by the line tables of the code that it loads.
  probes::Metrics traced;      ///< For an untraced run: those of a timed one, which say what counts.
};

using RunResult = std::variant<Run, Failure>;

/// Runs a benchmark of a Plan once, placeholders still unfilled. Warm-ups and retakes are the caller's.
/// A failure's message follows the benchmark's name: "exited with status 2", "launched no kernel".
/// Throws a site error where no commit could have done better: no driver, no probe, or CUPTI refused.
[[nodiscard]] RunResult run_benchmark(const flags::Benchmark& benchmark, const RunSetting& setting,
                                      Pass pass = Pass::timed);

}  // namespace cubisect::measure
