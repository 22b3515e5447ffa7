#include "harness/cli/hot_lines.hpp"

#include "harness/base/error.hpp"
#include "harness/explain/stall_table.hpp"

namespace cubisect::cli {

void HotLines::add_to(Usage& usage) {
  usage.options.push_back(
      {"--lines", "", "Run once more, for the source lines that take the kernels longest", &wanted_});
}

void HotLines::check(const flags::Benchmark& benchmark, report::Format format) const {
  if (wanted_ && format == report::Format::csv) {
    throw Error("--lines gives a second table, which CSV cannot hold", "use --format json");
  }
  if (wanted_ && benchmark.profiler != flags::Profiler::cupti) {
    throw Error("--lines needs the profiler cupti", "leave out --profiler");
  }
}

ReasonTable HotLines::take(const flags::Benchmark& benchmark, measure::RunSetting setting,
                           probes::Profile& profile) const {
  if (!wanted_) {
    return {};
  }
  setting.lists_samples = true;
  const Run run = std::get<Run>(measure::run_benchmark(benchmark, setting, Pass::samples));
  profile.warnings.insert(profile.warnings.end(), run.profile.warnings.begin(), run.profile.warnings.end());
  if (!benchmark.nvtx_range.empty() || benchmark.skip_events > 0) {
    profile.warnings.emplace_back(
        "the lines are those of all launches, whatever --nvtx-range or --skip-events leave out");
  }
  return run.listing.kernels.empty() ? ReasonTable() : explain::hottest_lines({run.listing, run.samples});
}

}  // namespace cubisect::cli
