#include "harness/measure/host_pass.hpp"

#include <algorithm>

#include "harness/process/file_log.hpp"
#include "probes/trace/host_accounts.hpp"

namespace cubisect::measure {
namespace {

bool uses_the_driver(const probes::StackFile& file) {
  return std::ranges::any_of(file.files, [](const auto& code) {
    return std::filesystem::path(code.path).filename().native().starts_with("libcuda.so");
  });
}

}  // namespace

void inject_stack_sampler(const RunSetting& setting, flags::Variables& environment) {
  static const std::string library = process::name_for_list(process::library_dir() / "libcubisect_stacks.so");
  const auto add = [&](const char* name, const std::string& item) {
    environment[name] += (environment[name].empty() ? "" : ":") + item;
  };
  add("LD_PRELOAD", library);
  add("ASAN_OPTIONS", "verify_asan_link_order=0");
  environment[probes::stacks::folder_variable] = setting.trace_dir;
}

void read_host_pass(std::span<const probes::TraceFile> traces, const probes::TraceOptions& options,
                    const RunSetting& setting, Run& run) {
  const std::vector<probes::StackFile> files = probes::read_stack_files(setting.trace_dir);
  std::vector<std::filesystem::path> own_folders;
  for (const std::string& folder : {setting.places.source, setting.places.build}) {
    own_folders.push_back(std::filesystem::weakly_canonical(folder));
  }
  probes::FunctionNames names(std::move(own_folders));
  run.host_time = probes::account_host_time(
      traces, files, options, [&](const auto& file, const auto& stack) { return names.charge(file, stack); });
  std::vector<std::string>& warnings = run.profile.warnings;
  if (files.empty() && warnings.empty()) {
    warnings.emplace_back(
        "the host's functions were not sampled: the program must be linked dynamically, and its wrappers must pass on "
        "LD_PRELOAD and CUBISECT_STACKS_DIR");
  }
  if (std::ranges::any_of(files, [](const probes::StackFile& file) { return file.process.lost_signal != 0; })) {
    warnings.emplace_back("the host's functions were not sampled in a process that handles SIGURG itself");
  }
  if (traces.empty() && std::ranges::any_of(files, uses_the_driver)) {
    warnings.emplace_back(
        "the program uses CUDA, and waiting for its kernels counts as the host's time; the profiler \"cupti\" tells "
        "the two apart");
  }
}

}  // namespace cubisect::measure
