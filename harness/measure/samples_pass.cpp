#include "harness/measure/samples_pass.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/base/error.hpp"
#include "harness/inspect/cubin_listing.hpp"
#include "harness/inspect/kernel_listing.hpp"
#include "harness/process/files.hpp"
#include "harness/process/step_spec.hpp"
#include "probes/trace/kernel_name.hpp"

namespace cubisect::measure {
namespace {

namespace fs = std::filesystem;

/// With no repository to ask, all files count as the user's but those of the system and of the compilers.
std::string path_to_show(const std::string& compiled) {
  if (compiled.starts_with("/usr/include/") || compiled.starts_with("/usr/lib/") ||
      compiled.starts_with("/usr/local/cuda") || compiled.find("/bin/../") != std::string::npos) {
    return "";
  }
  const fs::path near = fs::path(compiled).lexically_normal().lexically_relative(fs::current_path());
  return near.empty() || *near.begin() == ".." ? compiled : near.native();
}

/// By module, the kernels that could have a line worth showing. Listing the others would only take time.
std::map<std::uint64_t, std::set<std::string>> busy_kernels(const probes::PcSamples& samples) {
  constexpr std::uint64_t one_in = 100;
  // With -rdc, the time may be in a function that any kernel of its module calls.
  std::map<std::uint64_t, std::uint64_t> in_callees;
  for (const probes::SampledFunction& function : samples.functions) {
    in_callees[function.module] += function.code_hash.empty() ? function.count() : 0;
  }
  std::map<std::uint64_t, std::set<std::string>> busy;
  for (const probes::SampledFunction& function : samples.functions) {
    if (!function.code_hash.empty() && function.count() + in_callees[function.module] >= samples.taken / one_in) {
      busy[function.module].insert(function.symbol);
    }
  }
  return busy;
}

Listing list_loaded_code(const probes::PcSamples& samples, const RunSetting& setting) {
  const process::ProcessSpec tool = process::unmeasured_spec({.cwd = setting.trace_dir}, setting.environment, {});
  Listing listing;
  for (const auto& [module, symbols] : busy_kernels(samples)) {
    const fs::path cubin = setting.trace_dir / fmt::format("{}{}", module, probes::wire::cubin_extension);
    if (!fs::exists(cubin)) {
      continue;
    }
    KernelSought sought;
    for (const std::string& symbol : symbols) {
      sought.names.push_back(probes::name_kernel(symbol).name);
    }
    std::vector<ListedKernel> instances = inspect::instances_in(process::read_file(cubin), sought);
    std::erase_if(instances, [&, &wanted = symbols](const ListedKernel& one) { return !wanted.contains(one.symbol); });
    if (instances.size() != symbols.size()) {
      throw Error("the copy of a module is damaged", "free some space in the work folder");
    }
    inspect::add_instructions(cubin, std::move(instances), tool, path_to_show, listing);
  }
  if (listing.kernels.empty()) {
    throw Error("its busy kernels have no line tables",
                "compile them with nvcc's -lineinfo, which does not change their code");
  }
  return listing;
}

}  // namespace

bool has_overflowed(const std::vector<probes::TraceFile>& traces) {
  return std::ranges::any_of(
      traces, [](const probes::TraceFile& file) { return file.pc.totals && file.pc.totals->overflows > 0; });
}

void read_samples_pass(const std::vector<probes::TraceFile>& traces, const flags::Benchmark& benchmark,
                       const RunSetting& setting, Run& run) {
  run.samples = probes::interpret_samples(traces);
  if (run.samples.lost > 0) {
    run.profile.warnings.push_back(fmt::format("{} lost {} of its {} samples; the lines are judged by the rest",
                                               benchmark.step.name, run.samples.lost, run.samples.taken));
  }
  try {
    run.listing = setting.lists_samples ? list_loaded_code(run.samples, setting) : Listing();
  } catch (const Error& error) {
    run.profile.warnings.push_back(fmt::format("no lines of {}: {}", benchmark.step.name, error.what()));
  }
}

}  // namespace cubisect::measure
