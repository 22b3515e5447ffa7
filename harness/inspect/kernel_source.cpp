#include "harness/inspect/kernel_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <iterator>
#include <map>
#include <sstream>

#include "harness/base/digest.hpp"
#include "harness/base/text.hpp"
#include "harness/process/file_log.hpp"
#include "harness/process/files.hpp"
#include "harness/process/step_spec.hpp"
#include "harness/workspace/build_trail.hpp"
#include "harness/workspace/slot_build.hpp"
#include "probes/trace/code_hash.hpp"
#include "probes/trace/kernel_name.hpp"

namespace cubisect::inspect {
namespace {

namespace fs = std::filesystem;

fs::path cubin_of(const fs::path& scratch, std::size_t file) { return scratch / fmt::format("{}.cubin", file); }

/// Has nvcc make `output` of one file, for one architecture.
process::ProcessSpec nvcc_spec(const KernelSource& source, const NvccCommand& file, const flags::Arguments& options,
                               const fs::path& output) {
  flags::Arguments command = file.words;
  command.insert(command.end(), options.begin(), options.end());
  std::ranges::copy(source.files.front().architecture_for(source.architecture), std::back_inserter(command));
  command.insert(command.end(), {file.is_relocatable ? "-rdc=true" : "-rdc=false", file.source, "-o", output});
  return tool_spec(source, file.folder, std::move(command), output.parent_path());
}

/// 0 unless the bytes have one of the kernel's names. It is the more, the likelier the instance that they have.
std::size_t trace_of(const KernelSought& kernel, std::string_view bytes) {
  const auto is_of_symbol = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  std::set<std::string_view> symbols;
  for (const std::string& name : kernel.names) {
    for (std::size_t at = 0; (at = bytes.find(name, at)) != std::string_view::npos;) {
      std::size_t start = at;
      while (start > 0 && is_of_symbol(bytes[start - 1])) {
        --start;
      }
      at = std::find_if_not(bytes.begin() + at + 1, bytes.end(), is_of_symbol) - bytes.begin();
      symbols.insert(bytes.substr(start, at - start));
    }
  }
  std::size_t trace = 0;
  for (const std::string_view symbol : symbols) {
    // A file that only launches the kernel has its symbol too, but no stub.
    constexpr std::string_view stub = "__device_stub_";
    const probes::KernelName name = probes::name_kernel(symbol);
    const std::size_t rank = kernel.full_names.end() - std::ranges::find(kernel.full_names, name.full_name);
    trace = std::max(trace, std::ranges::count(kernel.names, name.name) > 0 ? 2 * (1 + rank) : 0);
    trace |= symbol.find(stub) != std::string_view::npos ? 1 : 0;
  }
  return trace;
}

std::set<std::string> symbols_of(const KernelSource& source, const char* which, const fs::path& file) {
  process::ProcessSpec spec = tool_spec(source, file.parent_path(), {"nm", which, "--format=posix", file}, {});
  std::istringstream lines(process::capture(std::move(spec)).output);
  std::set<std::string> symbols;
  for (std::string line; std::getline(lines, line);) {
    symbols.insert(line.substr(0, line.find(' ')));
  }
  return symbols;
}

/// Of the instances that were launched or, where their signatures differ here, of all.
std::string code_in(std::string_view cubin, const KernelSought& kernel) {
  std::multiset<std::uint64_t> launched;
  std::multiset<std::uint64_t> all;
  for (const probes::KernelCode& code : probes::hash_kernels(cubin)) {
    if (const probes::KernelName name = probes::name_kernel(code.symbol);
        std::ranges::count(kernel.names, name.name) > 0) {
      (std::ranges::count(kernel.full_names, name.full_name) > 0 ? launched : all).insert(code.hash);
    }
  }
  const auto& hashes = launched.empty() ? all : launched;
  return hashes.empty() ? "" : digest(fmt::to_string(fmt::join(hashes, " ")));
}

}  // namespace

process::ProcessSpec tool_spec(const KernelSource& source, const fs::path& folder, flags::Arguments command,
                               const fs::path& scratch) {
  flags::Step step = source.step;
  step.cwd = folder;
  step.command = std::move(command);
  step.stdin_file.clear();
  step.env["TMPDIR"] = scratch;
  return process::unmeasured_spec(step, {}, scratch / "log");
}

KernelSource KernelSource::moved_to(const fs::path& copy) const {
  KernelSource there = *this;
  there.slot = copy;
  for (NvccCommand& file : there.files) {
    file = file.moved(slot, copy);
  }
  return there;
}

std::vector<KernelSource> possible_sources(const workspace::BuildRequest& request, const workspace::BuiltSlot& built,
                                           const KernelSought& kernel) {
  // No compile takes longer than its whole step did. Commits in between get room to spare.
  constexpr double least_timeout = 60;
  constexpr double room = 4;
  const std::string& architecture = kernel.architecture.empty() ? request.gpu_arch : kernel.architecture;
  std::multimap<std::pair<std::size_t, bool>, KernelSource, std::greater<>> ranked;
  for (const flags::Step& written : request.plan.build) {
    flags::Step step = flags::fill(written, built.places);
    step.env.insert(built.environment.begin(), built.environment.end());
    const auto longest = request.times.builds.find(step.name);
    step.timeout = least_timeout + (longest != request.times.builds.end() ? room * longest->second : 0);
    for (NvccCommand& file : parse_command_log(process::read_file(workspace::command_log(built.folder(), step)))) {
      const bool is_gone = !fs::is_regular_file(file.output_path());
      const std::size_t in_output = is_gone ? 0 : trace_of(kernel, process::read_file(file.output_path()));
      if (in_output > 0 || is_gone) {
        const bool in_source = trace_of(kernel, process::read_file(file.source_path())) > 0;
        ranked.insert({{in_output, in_source}, {built.folder(), step, architecture, {std::move(file)}}});
      }
    }
  }
  // Where a few files are equally likely, as with static kernels of one name, a change in any of them counts.
  constexpr std::size_t most_twins = 4;
  std::vector<KernelSource> sources;
  for (auto one = ranked.begin(); one != ranked.end(); ++one) {
    const bool is_twin = one != ranked.begin() && one->first == std::prev(one)->first && one->first.first > 0 &&
                         ranked.count(one->first) <= most_twins && one->second.step == sources.back().step;
    if (is_twin) {
      sources.back().files.push_back(one->second.files.front());
    } else {
      sources.push_back(one->second);
    }
  }
  constexpr std::size_t most_tries = 4;
  sources.resize(std::min(sources.size(), most_tries));
  return sources;
}

bool add_called_files(KernelSource& source, const fs::path& scratch) {
  std::set<std::string> wanted;
  for (std::size_t n = 0; n < source.files.size() && source.files.front().is_relocatable; ++n) {
    wanted.merge(symbols_of(source, "--undefined-only", cubin_of(scratch, n)));
  }
  const std::size_t before = source.files.size();
  const std::string log = wanted.empty() ? "" : process::read_file(workspace::command_log(source.slot, source.step));
  for (const NvccCommand& file : parse_command_log(log)) {
    // The host's side of an object has a stand-in for each of its device functions.
    if (file.is_relocatable && std::ranges::count(source.files, file) == 0 &&
        std::ranges::any_of(symbols_of(source, "--defined-only", file.output_path()),
                            [&](const std::string& symbol) { return wanted.contains(symbol); })) {
      source.files.push_back(file);
    }
  }
  return source.files.size() > before;
}

std::set<fs::path> files_read(const KernelSource& source, const fs::path& scratch) {
  const process::FileLog log(scratch / "reads");
  for (const NvccCommand& file : source.files) {
    process::ProcessSpec spec = nvcc_spec(source, file, {"-M"}, scratch / "rules");
    log.enlist(spec.environment);
    std::ignore = process::run(spec);
  }
  std::set<fs::path> files;
  for (const process::FileUse& use : workspace::resolved(log.uses(), source.slot)) {
    if (use.takes_content() && process::lies_in(use.path, source.slot.native()) && fs::is_regular_file(use.path)) {
      files.insert(fs::path(use.path).lexically_relative(source.slot));
    }
  }
  return files;
}

std::vector<fs::path> compile_cubins(const KernelSource& source, const fs::path& known_as, flags::Arguments options,
                                     const fs::path& scratch) {
  options.insert(options.end(), {"-cubin", "-Xcompiler",
                                 fmt::format("\"-fmacro-prefix-map={}={}\"", source.slot.native(), known_as.native())});
  std::vector<fs::path> cubins;
  for (const NvccCommand& file : source.files) {
    cubins.push_back(cubin_of(scratch, cubins.size()));
    if (!process::run(nvcc_spec(source, file, options, cubins.back())).succeeded()) {
      return {};
    }
  }
  const fs::path linked = scratch / "linked.cubin";
  flags::Arguments link{source.files.front().words.front(), "-dlink", "-cubin", "-o", linked};
  std::ranges::copy(source.files.front().architecture_for(source.architecture), std::back_inserter(link));
  link.insert(link.end(), cubins.begin(), cubins.end());
  // Where the link fails, as for a function in a library, the kernel's own code still says something.
  const bool is_linked =
      source.files.front().is_relocatable && process::run(tool_spec(source, scratch, link, scratch)).succeeded();
  return is_linked ? std::vector{linked} : cubins;
}

std::optional<std::string> compile_kernel(const KernelSource& source, const KernelSought& kernel,
                                          const fs::path& scratch) {
  std::optional<std::string> code;
  // The code must not differ from one copy of the sources to the next.
  for (const fs::path& cubin : compile_cubins(source, "/slot", {}, scratch)) {
    code = code.value_or("") + code_in(process::read_file(cubin), kernel);
  }
  return code;
}

}  // namespace cubisect::inspect
