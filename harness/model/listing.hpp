#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "harness/model/source_line.hpp"

// A kernel's machine code, with the source lines that it came from.

namespace cubisect {

struct Instruction {
  std::uint32_t offset = 0;  ///< In bytes, from the start of its function's section.
  std::string text;          ///< Such as `@!P0 LDG.E.64 R2, [R4.64]`. A branch's target is an offset: `BRA 0x1b0`.
  /// The innermost inlined frame that lies in the commit's files. Its `file` is empty where none does.
  SourceLine line;
  /// A bit for each of the six scoreboards that it waits for, and that it counts on while it is under way.
  std::uint8_t awaits = 0;
  std::uint8_t signals = 0;

  /// With its modifiers: `LDG.E.64`.
  [[nodiscard]] std::string_view opcode() const;
  /// The symbol that it calls. Empty for other instructions, and for a call through a register.
  [[nodiscard]] std::string_view callee() const;
  bool operator==(const Instruction&) const = default;
};

/// A function that has no line of its own, as the compiler's routine for a division, takes that of its calls if they
/// all stand on one.
struct Function {
  std::string symbol;
  /// The symbol at offset 0. Without `-rdc`, copies of the functions that a kernel calls follow it in its section.
  std::string section;
  std::vector<Instruction> instructions;  ///< By offset, without the padding at the end.

  bool operator==(const Function&) const = default;
};

/// One template instance or overload.
struct ListedKernel {
  std::string symbol;
  std::string full_name;            ///< As in probes::KernelInstance.
  std::string instance;             ///< The short name with a template's arguments, which outlives a new parameter.
  std::string code_hash;            ///< As in probes::KernelInstance: where they differ, other code ran.
  std::vector<Function> functions;  ///< The kernel's own first, then all that it can call.

  /// At an offset from the start of a function, or null. It may lie in a later function of the same section.
  [[nodiscard]] const Instruction* find(std::string_view function, std::uint64_t offset) const;
  bool operator==(const ListedKernel&) const = default;
};

struct Listing {
  std::string architecture;  ///< Such as `sm_90`.
  /// Those that were launched, in the order of KernelSought::full_names. Where none is known, all of the name.
  std::vector<ListedKernel> kernels;

  bool operator==(const Listing&) const = default;
};

}  // namespace cubisect
