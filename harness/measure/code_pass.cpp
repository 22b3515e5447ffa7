// The part of Runner that lists a kernel's machine code. It runs nothing, and takes no card.

#include <fmt/format.h>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/inspect/kernel_listing.hpp"
#include "harness/measure/machine_code.hpp"
#include "harness/measure/runner.hpp"
#include "harness/process/files.hpp"

namespace cubisect::measure {
namespace {

/// What the profiler `code` has in place of the kernels that a run launched.
std::vector<probes::KernelInstance> built_instances(const Ready& ready, const KernelSought& kernel,
                                                    const std::filesystem::path& scratch) {
  const RunSetting setting{.places = ready.slot.places, .environment = ready.slot.environment, .trace_dir = scratch};
  std::vector<probes::KernelInstance> built;
  std::ignore =
      read_machine_code(flags::fill(ready.build.plan.benchmark, setting.places), setting, [&](std::string_view cubin) {
        for (const ListedKernel& instance : inspect::instances_in(cubin, kernel)) {
          built.push_back({.full_name = instance.full_name, .code_hash = instance.code_hash});
        }
      });
  return built;
}

}  // namespace

Run Runner::list_code(const Ready& ready, const KernelSought& kernel) {
  const std::filesystem::path scratch = folder_ / "listing";
  progress_.activity("listing " + short_hash(ready.build.commit));
  process::remove_tree(scratch);
  std::filesystem::create_directories(scratch);
  Run run{.pass = Pass::code, .started = std::time(nullptr)};
  try {
    if (ready.build.plan.benchmark.only_reads()) {
      run.profile.kernels = built_instances(ready, kernel, scratch);
    }
    run.listing = inspect::list_kernel(ready.build, ready.slot, kernel, scratch);
  } catch (const Error& error) {
    run.profile.warnings = {
        fmt::format("no instructions of {}: {}; {}", kernel.names.at(0), error.problem, error.remedy)};
  }
  process::remove_tree(scratch);
  return run;
}

}  // namespace cubisect::measure
