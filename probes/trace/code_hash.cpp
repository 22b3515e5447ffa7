#include "probes/trace/code_hash.hpp"

#include <elf.h>

#include <array>
#include <map>
#include <set>
#include <stdexcept>
#include <string>

#include "probes/stages/stages.cuh"
#include "probes/trace/cubin_file.hpp"

// The injected library compiles this file too, and may depend on no shared library of ours.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace cubisect::probes {
namespace {

/// The banks of constants that some code reads, each with the offsets in it. An instruction has 128 bits.
std::map<std::uint64_t, std::set<std::uint64_t>> constant_operands(std::string_view code) {
  std::map<std::uint64_t, std::set<std::uint64_t>> operands;
  for (const auto& [low, high] : items_of<std::array<std::uint64_t, 2>>(code)) {
    const std::uint64_t form = low >> 9 & 7;
    // An LDC with a register for its offset fetches the address of a function from bank 4.
    const bool is_indexed = (low & 0xFFF) == 0xB82 && (low >> 24 & 0xFF) != 0xFF;
    if (const std::uint64_t bank = low >> 54 & 31; (form == 3 || form == 5) && bank > 0 && (bank != 4 || !is_indexed)) {
      operands[bank].insert((low >> 40 & 0x3FFF) * 4);
    }
  }
  return operands;
}

bool has_immediate(std::string_view code, std::uint32_t value) {
  return std::ranges::any_of(items_of<std::array<std::uint32_t, 4>>(code),
                             [&](const auto& words) { return words[1] == value; });
}

std::uint64_t hash_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

class CodeHasher : CubinFile {
 public:
  explicit CodeHasher(std::string_view bytes) : CubinFile(bytes) {
    for (const Elf64_Shdr& section : sections()) {
      const std::size_t size = section.sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
      for (std::size_t at = 0; (section.sh_type == SHT_REL || section.sh_type == SHT_RELA) && at < section.sh_size;
           at += size) {
        const auto relocation = items_of<Elf64_Rel>(content(section).substr(at, sizeof(Elf64_Rel))).at(0);
        relocations_[section.sh_info][relocation.r_offset] = ELF64_R_SYM(relocation.r_info);
      }
    }
  }

  std::vector<KernelCode> kernels() {
    const Calls calls = call_graph();
    auto stack_sizes = by_symbol(AttributeName::least_stack_size);
    std::vector<KernelCode> kernels;
    for (std::size_t index = 0; index < symbols().size(); ++index) {
      const Elf64_Sym& symbol = symbols()[index];
      if (!is_kernel(symbol)) {
        continue;
      }
      KernelCode& kernel = kernels.emplace_back(KernelCode{name_of(symbol), 0, stack_sizes[index], 0, false});
      for (const std::int64_t function : reachable(calls, static_cast<std::int64_t>(index))) {
        if (function >= 0) {
          const KernelCode& part = function_at(function);
          kernel.hash += part.hash;  // A sum, because the linker may number the functions in any order.
          kernel.spills = kernel.spills && part.spills ? std::optional(*kernel.spills + *part.spills) : std::nullopt;
          kernel.launches_unseen = kernel.launches_unseen || part.launches_unseen;
          kernel.has_marks = kernel.has_marks || part.has_marks;
        }
      }
    }
    return kernels;
  }

 private:
  /// The symbols whose addresses a section of code holds, or reads from the bank of addresses.
  std::set<std::size_t> symbols_used(std::size_t section, const std::set<std::uint64_t>& addresses_read) {
    std::set<std::size_t> used;
    for (const auto& [offset, symbol] : relocations_[section]) {
      used.insert(symbol);
    }
    const auto& bank = relocations_[index_of(".nv.constant4")];
    for (const std::uint64_t offset : addresses_read) {
      if (const auto slot = bank.find(offset / 8 * 8); slot != bank.end()) {
        used.insert(slot->second);
      }
    }
    return used;
  }

  /// What one function adds to the kernels that can call it.
  const KernelCode& function_at(std::size_t index) {
    const auto [known, is_new] = functions_.try_emplace(index);
    KernelCode& function = known->second;
    if (!is_new) {
      return function;
    }
    const Elf64_Sym& symbol = symbols().at(index);
    const std::string name(name_of(symbol));
    const std::string_view code = content(sections().at(symbol.st_shndx));
    const std::string_view attributes = content(sections().at(index_of(".nv.info." + name)));
    function.hash = hash_of(code);
    const auto spills = spill_offsets(attributes);
    function.spills = spills ? std::optional(static_cast<std::int32_t>(spills->size())) : std::nullopt;
    auto operands = constant_operands(code);
    // Bank 2 has a function's own literals, and bank 3 all of the module's __constant__ variables.
    for (const std::string& bank :
         {".nv.constant2." + name, std::string(operands.contains(3) ? ".nv.constant3" : "")}) {
      if (const std::string_view data = bank.empty() ? "" : content(sections().at(index_of(bank))); !data.empty()) {
        function.hash += hash_of(data);
      }
    }
    for (const std::size_t other : symbols_used(symbol.st_shndx, operands[4])) {
      function.hash += table_hash(symbols().at(other));
    }
    function.launches_unseen = name == "cudaGraphLaunch" || name.starts_with("__cudaCDP2LaunchDevice");
    function.has_marks = has_stage_control_ && has_immediate(code, cubisect_stages::armed);
    return function;
  }

  /// 0 for a symbol that has no initial data.
  std::uint64_t table_hash(const Elf64_Sym& symbol) {
    const bool is_data = ELF64_ST_TYPE(symbol.st_info) != STT_FUNC && symbol.st_shndx < sections().size();
    const std::string_view data = is_data ? content(sections()[symbol.st_shndx]) : "";
    const std::string_view section = is_data ? name_of(sections()[symbol.st_shndx]) : "";
    if (!(section == ".nv.global.init" || section.starts_with(".nv.constant")) || symbol.st_value >= data.size()) {
      return 0;
    }
    const auto [known, is_new] = tables_.try_emplace(&symbol);
    return known->second = is_new ? hash_of(data.substr(symbol.st_value, symbol.st_size)) : known->second;
  }

  std::map<std::size_t, std::map<std::uint64_t, std::size_t>> relocations_;  ///< By section and offset: the symbol.
  bool has_stage_control_ = has_stage_control();
  std::map<std::size_t, KernelCode> functions_;
  std::map<const Elf64_Sym*, std::uint64_t> tables_;
};

}  // namespace

std::vector<KernelCode> hash_kernels(std::string_view cubin) {
  try {
    return cubin.starts_with(ELFMAG) ? CodeHasher(cubin).kernels() : std::vector<KernelCode>{};
  } catch (const std::out_of_range&) {
    return {};
  }
}

}  // namespace cubisect::probes
