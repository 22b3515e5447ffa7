#include "probes/trace/resources.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <set>
#include <stdexcept>
#include <utility>

#include "harness/base/error.hpp"
#include "probes/trace/cubin_file.hpp"

namespace cubisect::probes {
namespace {

/// From sm_70 on.
using Encoding = std::array<std::uint64_t, 2>;
constexpr int first_arch_with_wide_instructions = 70;

Encoding instruction_at(std::string_view code, std::size_t offset) {
  return items_of<Encoding>(code.substr(offset, sizeof(Encoding))).at(0);
}

/// Code ends in a branch to itself, and then in NOPs up to a round size.
std::uint64_t count_instructions(std::string_view code) {
  constexpr std::uint64_t nop = 0x918;
  std::size_t count = code.size() / sizeof(Encoding);
  while (count > 0 && (instruction_at(code, (count - 1) * sizeof(Encoding))[0] & 0xFFF) == nop) {
    --count;
  }
  return count;
}

/// By a load or a store: U8, S8, U16, S16, and 32, 64 or 128 bits.
std::uint64_t bytes_moved(const Encoding& instruction) {
  return std::array<std::uint64_t, 8>{1, 1, 2, 2, 4, 8, 16, 16}.at(instruction[1] >> 9 & 7);
}

class ResourceReader : CubinFile {
 public:
  ResourceReader(std::string_view bytes, std::string arch)
      : CubinFile(bytes), arch_(std::move(arch)), is_linked_(elf_header(bytes).e_type != ET_REL) {}

  std::vector<KernelResources> kernels() {
    const Calls calls = call_graph();
    auto registers = by_symbol(AttributeName::registers);
    auto frames = by_symbol(AttributeName::frame_size);
    auto stacks = by_symbol(AttributeName::least_stack_size);
    // From sm_90 on, a linked kernel's shared memory begins with a part that is the driver's.
    const std::uint64_t reserved = is_linked_ && arch_number(arch_) >= 90 ? 1024 : 0;
    std::vector<KernelResources> kernels;
    const bool beside_marks = has_stage_control();
    for (std::size_t index = 0; index < symbols().size(); ++index) {
      const Elf64_Sym& symbol = symbols()[index];
      if (!is_kernel(symbol) || symbol.st_shndx == SHN_UNDEF) {
        continue;
      }
      const std::string name(name_of(symbol));
      const std::uint64_t shared = sections().at(index_of(".nv.shared." + name)).sh_size;
      KernelResources& kernel =
          kernels.emplace_back(KernelResources{.arch = arch_,
                                               .symbol = name,
                                               .is_linked = is_linked_,
                                               .registers = registers[index],
                                               .stack_bytes = std::max(frames[index], stacks[index]),
                                               .shared_bytes = shared - std::min(shared, reserved),
                                               .most_threads = most_threads(symbol),
                                               .beside_marks = beside_marks});
      if (arch_number(arch_) >= first_arch_with_wide_instructions) {
        add_code(kernel, reachable(calls, static_cast<std::int64_t>(index)));
      }
    }
    return kernels;
  }

 private:
  struct FunctionSize {
    std::uint64_t instructions = 0;
    std::optional<std::uint64_t> spill_bytes;
  };

  [[nodiscard]] std::string_view attributes_of(const Elf64_Sym& symbol) const {
    return content(sections().at(index_of(".nv.info." + std::string(name_of(symbol)))));
  }

  [[nodiscard]] std::uint64_t most_threads(const Elf64_Sym& symbol) const {
    for (const AttributeName bound : {AttributeName::required_threads, AttributeName::most_threads}) {
      if (const auto axes = read_attributes(attributes_of(symbol), bound); !axes.empty()) {
        return std::uint64_t{axes.front().at(0)} * axes.front().at(1) * axes.front().at(2);
      }
    }
    return 0;
  }

  const FunctionSize& size_of(std::size_t index) {
    const auto [known, is_new] = sizes_.try_emplace(index);
    if (is_new) {
      const Elf64_Sym& symbol = symbols().at(index);
      const std::string_view code = content(sections().at(symbol.st_shndx));
      known->second.instructions = count_instructions(code);
      if (const auto offsets = spill_offsets(attributes_of(symbol))) {
        std::uint64_t bytes = 0;
        for (const std::uint32_t offset : *offsets) {
          bytes += bytes_moved(instruction_at(code, offset));
        }
        known->second.spill_bytes = bytes;
      }
    }
    return known->second;
  }

  void add_code(KernelResources& kernel, const std::set<std::int64_t>& functions) {
    FunctionSize sum{0, 0};
    for (const std::int64_t function : functions) {
      if (function >= 0) {
        const FunctionSize& part = size_of(function);
        sum.instructions += part.instructions;
        sum.spill_bytes =
            sum.spill_bytes && part.spill_bytes ? std::optional(*sum.spill_bytes + *part.spill_bytes) : std::nullopt;
      }
    }
    kernel.instructions = sum.instructions;
    kernel.spill_bytes = sum.spill_bytes;
  }

  std::string arch_;
  bool is_linked_;
  std::map<std::size_t, FunctionSize> sizes_;
};

struct SmLimits {
  std::uint64_t warps, blocks;
};

SmLimits limits_of(int arch) {
  if (arch == 75) {
    return {32, 16};
  }
  if (arch > 80 && arch < 89) {
    return {48, 16};
  }
  return arch == 89 || arch == 101 || arch >= 110 ? SmLimits{48, 24} : SmLimits{64, 32};
}

}  // namespace

std::vector<KernelResources> read_resources(std::string_view cubin, const std::string& arch) {
  const char* remedy = "build it again; if the fault stays, its CUDA may be newer than this cubisect";
  if (!cubin.starts_with(ELFMAG)) {
    throw Error("has machine code for " + arch + " that is no cubin", remedy);
  }
  try {
    return ResourceReader(cubin, arch).kernels();
  } catch (const std::out_of_range&) {
    throw Error("has a damaged cubin for " + arch, remedy);
  }
}

std::vector<std::string_view> split_cubins(std::string_view bytes) {
  std::vector<std::string_view> cubins;
  while (bytes.size() >= sizeof(Elf64_Ehdr)) {
    // A cubin's data may hold another, but its tables come last.
    const Elf64_Ehdr header = elf_header(bytes);
    const std::size_t tables_end = std::max({header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                                             header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr), sizeof header});
    cubins.push_back(bytes.substr(0, bytes.find(ELFMAG, tables_end)));
    bytes.remove_prefix(cubins.back().size());
  }
  return cubins;
}

int arch_number(std::string_view arch) {
  arch.remove_prefix(std::min(arch.size(), std::string_view("sm_").size()));
  int number = 0;
  std::from_chars(arch.data(), arch.data() + arch.size(), number);
  return number;
}

std::uint64_t warps_that_fit(const KernelResources& kernel) {
  constexpr std::uint64_t usual_threads = 256;
  constexpr std::uint64_t warp_size = 32;
  // Each of an SM's four parts has 512 registers for every lane of a warp, and hands them out in eights.
  const std::uint64_t by_registers = 4 * (512 / ((std::max<std::uint64_t>(kernel.registers, 1) + 7) / 8 * 8));
  const std::uint64_t block = 1 + ((kernel.most_threads > 0 ? kernel.most_threads : usual_threads) - 1) / warp_size;
  const SmLimits limits = limits_of(arch_number(kernel.arch));
  return block * std::min(std::min(by_registers, limits.warps) / block, limits.blocks);
}

}  // namespace cubisect::probes
