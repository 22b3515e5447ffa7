#pragma once

#include <elf.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "probes/trace/elf_file.hpp"

// The structure of a cubin. All of it throws std::out_of_range where an offset or an index leads outside the file.
namespace cubisect::probes {

inline constexpr Elf64_Word attribute_section = SHT_LOPROC;
inline constexpr Elf64_Word call_graph_section = SHT_LOPROC + 1;
inline constexpr unsigned char entry_point_mark = 0x10;
/// How the name of each `Control` of stages.cuh ends.
inline constexpr std::string_view stage_control_name = "cubisect_stage_control";

/// Between symbols. An indirect call goes by way of its prototype, which stands as a negative number.
using Calls = std::multimap<std::int64_t, std::int64_t>;

/// Only code built with -rdc lists calls; otherwise a kernel's section holds copies of the functions that it calls.
/// The section is a list of pairs, in parts that each begin with the pair (0, -N).
inline Calls read_calls(std::string_view section) {
  struct Pair {
    std::int32_t first, second;
  };
  enum CallGraphPart { direct_calls = -1, addresses_taken = -2, indirect_calls = -3 };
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

enum class AttributeName : std::uint8_t {
  most_threads = 0x05,
  required_threads = 0x10,
  frame_size = 0x11,
  least_stack_size = 0x12,
  registers = 0x2F,
  cuda_version = 0x37,
  annotations = 0x55
};

/// The values of a section's attributes of one name. The section is a list; an attribute with a value is followed by
/// it.
inline std::vector<std::vector<std::uint32_t>> read_attributes(std::string_view section, AttributeName name) {
  struct Attribute {
    std::uint8_t format;
    AttributeName name;
    std::uint16_t size;
  };
  constexpr std::uint8_t has_value = 4;
  std::vector<std::vector<std::uint32_t>> values;
  while (!section.empty()) {
    const auto attribute = items_of<Attribute>(section.substr(0, sizeof(Attribute))).at(0);
    const std::size_t size = attribute.format == has_value ? attribute.size : 0;
    if (attribute.name == name) {
      values.push_back(items_of<std::uint32_t>(section.substr(sizeof attribute, size)));
    }
    section = section.substr(sizeof attribute + size);
  }
  return values;
}

/// The instructions that spill a register or fetch it back, from a function's own attributes. None where the compiler
/// is too old to mark them. An annotation is a kind and the offset of an instruction.
inline std::optional<std::vector<std::uint32_t>> spill_offsets(std::string_view section) {
  constexpr std::uint32_t first_version_with_marks = 128;
  constexpr std::uint32_t spill_or_refill = 1;
  const auto version = read_attributes(section, AttributeName::cuda_version);
  if (!section.empty() && (version.empty() || version.front().at(0) < first_version_with_marks)) {
    return std::nullopt;
  }
  std::vector<std::uint32_t> offsets;
  for (const auto& words : read_attributes(section, AttributeName::annotations)) {
    for (std::size_t n = 0; n + 1 < words.size(); n += 2) {
      if (words[n] == spill_or_refill) {
        offsets.push_back(words[n + 1]);
      }
    }
  }
  return offsets;
}

inline std::set<std::int64_t> reachable(const Calls& calls, std::int64_t kernel) {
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

inline bool is_kernel(const Elf64_Sym& symbol) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & entry_point_mark) != 0;
}

/// A cubin's sections and symbols, and what NVIDIA's own sections say of them.
class CubinFile : public ElfFile {
 public:
  explicit CubinFile(std::string_view bytes) : ElfFile(bytes) {}

  /// Whether it was compiled with stage marks.
  [[nodiscard]] bool has_stage_control() const {
    return symbol_names().find(stage_control_name) != std::string_view::npos;
  }

  [[nodiscard]] Calls call_graph() const { return read_calls(content(first_of_type(call_graph_section))); }

  /// One of the module's attributes, for each function that has it. A stack that recursion leaves unbounded counts as
  /// 0.
  [[nodiscard]] std::map<std::size_t, std::uint32_t> by_symbol(AttributeName name) const {
    constexpr std::uint32_t unbounded = ~0U;
    std::map<std::size_t, std::uint32_t> values;
    // The first section of this type is the module's; each kernel's own follow.
    for (const auto& words : read_attributes(content(first_of_type(attribute_section)), name)) {
      values[words.at(0)] = words.at(1) == unbounded ? 0 : words.at(1);
    }
    return values;
  }
};

}  // namespace cubisect::probes
