#include "harness/cli/kernel_arguments.hpp"

#include "harness/base/error.hpp"
#include "harness/measure/profilers.hpp"

namespace cubisect::cli {

void KernelArguments::add_to(Usage& usage) {
  usage.options.insert(
      usage.options.end(),
      {{"--event-marker", "KERNEL", "The kernel that starts an event", &event_marker},
       {"--skip-events", "N", "Leave out the first N events", &skip_events},
       {"--group", "NAME=REGEX", "Show the kernels whose name has REGEX as one; may repeat", &groups}});
}

void KernelArguments::apply_to(flags::Benchmark& benchmark) const {
  if (!event_marker.empty()) {
    benchmark.event_marker = event_marker;
  }
  benchmark.skip_events = skip_events.value_or(benchmark.skip_events);
  if (benchmark.skip_events > 0 && benchmark.event_marker.empty()) {
    throw Error("--skip-events cannot tell where an event starts", "name its first kernel with --event-marker");
  }
  auto place = benchmark.kernel_groups.begin();
  for (const std::string& group : groups) {
    const std::size_t equals = group.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw Error("--group \"" + group + "\" is not NAME=REGEX", "write it like --group 'sort=^DeviceRadixSort'");
    }
    place = benchmark.kernel_groups.insert(place, {group.substr(0, equals), group.substr(equals + 1)}) + 1;
  }
  // Refuses a broken regex before any work.
  const probes::KernelTally checked(measure::kernel_options(benchmark));
}

}  // namespace cubisect::cli
