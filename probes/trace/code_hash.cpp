#include "probes/trace/code_hash.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <stdexcept>

// The injected library compiles this file too, and may depend on no shared library of ours.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace cubisect::probes {
namespace {

constexpr Elf64_Word attribute_section = SHT_LOPROC;
constexpr Elf64_Word call_graph_section = SHT_LOPROC + 1;
constexpr unsigned char entry_point_mark = 0x10;

template <typename Item>
std::vector<Item> items_of(std::string_view bytes) {
  std::vector<Item> items(bytes.size() / sizeof(Item));
  bytes.copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof(Item));
  return items;
}

/// Between symbols. An indirect call goes by way of its prototype, which stands as a negative number.
using Calls = std::multimap<std::int64_t, std::int64_t>;

/// Only code built with -rdc lists calls; otherwise a kernel's section holds copies of the functions that it calls.
/// The section is a list of pairs, in parts that each begin with the pair (0, -N).
Calls read_calls(std::string_view section) {
  struct Pair {
    std::int32_t first, second;
  };
  enum Part { direct_calls = -1, addresses_taken = -2, indirect_calls = -3 };
  Calls calls;
  std::int32_t part = 0;
  for (const auto [first, second] : items_of<Pair>(section)) {
    const std::int64_t prototype = -1 - std::int64_t{second};
    if (second < 0) {
      part = second;
    } else if (part == direct_calls) {
      calls.emplace(first, second);
    } else if (part == addresses_taken) {
      calls.emplace(prototype, first);
    } else if (part == indirect_calls) {
      calls.emplace(first, prototype);
    }
  }
  return calls;
}

/// By symbol. The section is a list of attributes; those with a value are followed by it.
std::map<std::size_t, std::uint32_t> read_stack_sizes(std::string_view section) {
  struct Attribute {
    std::uint8_t format, name;
    std::uint16_t size;
  };
  constexpr std::uint8_t has_value = 4;
  constexpr std::uint8_t least_stack_size = 0x12;
  constexpr std::uint32_t unbounded = ~0U;
  std::map<std::size_t, std::uint32_t> sizes;
  while (!section.empty()) {
    const auto attribute = items_of<Attribute>(section.substr(0, sizeof(Attribute))).at(0);
    const std::size_t size = attribute.format == has_value ? attribute.size : 0;
    if (attribute.name == least_stack_size) {
      const auto words = items_of<std::uint32_t>(section.substr(sizeof attribute, size));
      sizes[words.at(0)] = words.at(1) == unbounded ? 0 : words.at(1);
    }
    section = section.substr(sizeof attribute + size);
  }
  return sizes;
}

std::set<std::int64_t> reachable(const Calls& calls, std::int64_t kernel) {
  std::set<std::int64_t> reached{kernel};
  for (std::vector<std::int64_t> open{kernel}; !open.empty();) {
    auto [call, last] = calls.equal_range(open.back());
    open.pop_back();
    for (; call != last; ++call) {
      if (reached.insert(call->second).second) {
        open.push_back(call->second);
      }
    }
  }
  return reached;
}

/// Throws std::out_of_range where an offset or an index leads outside the file.
std::vector<KernelCode> hash_elf(std::string_view cubin) {
  const auto header = items_of<Elf64_Ehdr>(cubin.substr(0, sizeof(Elf64_Ehdr))).at(0);
  const auto sections = items_of<Elf64_Shdr>(cubin.substr(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)));
  const auto content = [&](const Elf64_Shdr& section) { return cubin.substr(section.sh_offset, section.sh_size); };
  const auto of_type = [&](Elf64_Word type) {
    const auto found = std::ranges::find(sections, type, &Elf64_Shdr::sh_type);
    return found == sections.end() ? Elf64_Shdr{} : *found;
  };
  const Elf64_Shdr symbol_table = of_type(SHT_SYMTAB);
  const auto symbols = items_of<Elf64_Sym>(content(symbol_table));
  const std::string_view names = content(sections.at(symbol_table.sh_link));
  const Calls calls = read_calls(content(of_type(call_graph_section)));
  // The first section of this type is the module's; each kernel's own follow.
  auto stack_sizes = read_stack_sizes(content(of_type(attribute_section)));

  std::vector<std::uint64_t> section_hashes(sections.size());
  std::ranges::transform(sections, section_hashes.begin(), [&](const Elf64_Shdr& section) {
    const std::string_view code = (section.sh_flags & SHF_EXECINSTR) != 0 ? content(section) : "";
    return XXH3_64bits(code.data(), code.size());
  });

  std::vector<KernelCode> kernels;
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const Elf64_Sym& symbol = symbols[index];
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || (symbol.st_other & entry_point_mark) == 0) {
      continue;
    }
    // A sum, because the linker may number the functions in any order.
    std::uint64_t hash = 0;
    for (const std::int64_t function : reachable(calls, static_cast<std::int64_t>(index))) {
      hash += function < 0 ? 0 : section_hashes.at(symbols.at(function).st_shndx);
    }
    const std::string_view name = names.substr(symbol.st_name);
    kernels.push_back({name.substr(0, name.find('\0')), hash, stack_sizes[index]});
  }
  return kernels;
}

}  // namespace

std::vector<KernelCode> hash_kernels(std::string_view cubin) {
  try {
    return cubin.starts_with(ELFMAG) ? hash_elf(cubin) : std::vector<KernelCode>{};
  } catch (const std::out_of_range&) {
    return {};
  }
}

}  // namespace cubisect::probes
