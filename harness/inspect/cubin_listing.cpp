#include "harness/inspect/cubin_listing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "harness/base/error.hpp"
#include "harness/process/files.hpp"
#include "probes/trace/cubin_file.hpp"

namespace cubisect::inspect {
namespace {

/// nvdisasm does not print these. From sm_70 on, bits 110 and 113 of an instruction start the numbers of the
/// scoreboards for its result and for its operands, 7 for none, and bit 116 the mask of those that it waits for.
void add_scoreboards(const probes::CubinFile& file, Function& function) {
  const auto code = probes::items_of<std::array<std::uint64_t, 2>>(
      file.content(file.sections().at(file.index_of(".text." + function.section))));
  constexpr unsigned all = 0x3F;
  for (Instruction& instruction : function.instructions) {
    if (const std::size_t number = instruction.offset / sizeof code[0]; number < code.size()) {
      const std::uint64_t high = code[number][1];
      instruction.signals = (1U << (high >> 46 & 7) | 1U << (high >> 49 & 7)) & all;
      instruction.awaits = high >> 52 & all;
    }
  }
}

}  // namespace

std::string run_nvdisasm(const std::vector<std::string>& arguments, process::ProcessSpec spec,
                         const std::filesystem::path& output) {
  spec.command.emplace_back("nvdisasm");
  spec.command.insert(spec.command.end(), arguments.begin(), arguments.end());
  spec.output = output;
  spec.log_needs.whole = true;
  std::filesystem::remove(spec.output);
  const process::Outcome outcome = process::run(spec);
  if (outcome.ending == process::Ending::not_started) {
    throw Error("nvdisasm is not on the PATH",
                "put it there; it comes with the CUDA toolkit, and as conda-forge's cuda-nvdisasm");
  }
  if (!outcome.succeeded()) {
    throw Error(fmt::format("nvdisasm {}: {}", outcome.description, process::log_tail(spec.output, 1)),
                "use an nvdisasm that is as new as the compiler");
  }
  return process::read_file(spec.output);
}

void add_instructions(const std::filesystem::path& cubin, std::vector<ListedKernel> instances,
                      process::ProcessSpec tool, const OwnPath& own_path, Listing& listing) {
  const std::string bytes = process::read_file(cubin);
  const probes::CubinFile file(bytes);
  const probes::Calls calls = file.call_graph();
  std::set<std::size_t> wanted;
  std::vector<std::vector<std::string>> sections;
  for (const ListedKernel& instance : instances) {
    const auto own = std::ranges::find_if(file.symbols(), [&](const Elf64_Sym& symbol) {
      return probes::is_kernel(symbol) && file.name_of(symbol) == instance.symbol;
    });
    sections.emplace_back();
    for (const std::int64_t index : probes::reachable(calls, own - file.symbols().begin())) {
      if (index >= 0 && file.symbols().at(index).st_shndx != SHN_UNDEF) {
        wanted.insert(index);
        sections.back().emplace_back(file.name_of(file.symbols()[index]));
      }
    }
  }
  const Disassembly disassembly =
      parse_disassembly(run_nvdisasm({"--print-code", "--print-line-info-inline", "--cuda-function-index",
                                      fmt::to_string(fmt::join(wanted, ",")), cubin},
                                     std::move(tool), cubin.native() + ".disassembly"),
                        own_path);
  listing.architecture = disassembly.architecture;
  for (std::size_t n = 0; n < instances.size(); ++n) {
    instances[n].functions = functions_of(disassembly, instances[n].symbol, sections[n]);
    if (instances[n].functions.empty()) {
      throw Error("nvdisasm printed no instruction of " + instances[n].instance,
                  "use the nvdisasm of the compiler's own release");
    }
    for (Function& function : instances[n].functions) {
      add_scoreboards(file, function);
    }
    listing.kernels.push_back(std::move(instances[n]));
  }
}

}  // namespace cubisect::inspect
