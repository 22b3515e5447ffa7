#include "harness/inspect/division_lines.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "harness/inspect/disassembly.hpp"

namespace cubisect::inspect {
namespace {

/// `div` or `rem` for one of the compiler's routines, and otherwise empty.
std::string wide_operation(std::string_view symbol) {
  static const RE2 routine(R"(__cuda_sm\w+_(div|rem)_[su]64$)", RE2::Latin1);
  std::string operation;
  RE2::PartialMatch({symbol.data(), symbol.size()}, routine, &operation);
  return operation;
}

std::vector<SourceLine> lines_of_calls(const ListedKernel& kernel, const std::string& operation) {
  std::vector<SourceLine> lines;
  for (const Function& function : kernel.functions) {
    for (const Instruction& instruction : function.instructions) {
      if (wide_operation(instruction.callee()) == operation) {
        lines.push_back(instruction.line);
      }
    }
  }
  return lines;
}

/// The index that a branch leads to, or 0.
std::size_t index_of_target(std::span<const Instruction> code, const Instruction& branch, bool is_conditional) {
  static const RE2 pattern(R"((@\S+ )?BRA\S* (\S+, )?0x([0-9a-f]+))", RE2::Latin1);
  std::string guard;
  std::string condition;
  std::uint32_t offset = 0;
  if (!RE2::FullMatch(branch.text, pattern, &guard, &condition, RE2::Hex(&offset)) ||
      (guard + condition).empty() == is_conditional) {
    return 0;
  }
  return std::ranges::lower_bound(code, offset, {}, &Instruction::offset) - code.begin();
}

/// Both ways of the division that a call belongs to, from their fork to their join, or else the call alone.
std::span<Instruction> both_ways(std::span<Instruction> code, std::size_t call) {
  constexpr std::size_t longest = 80;
  for (std::size_t back = 1; back <= std::min(call, longest); ++back) {
    const std::size_t fork = call - back;
    const std::size_t second = index_of_target(code, code[fork], true);
    const std::size_t join = second > fork + 1 ? index_of_target(code, code[second - 1], false) : 0;
    if (join > std::max(call, second) && join - fork < longest) {
      const auto ways = code.subspan(fork, join - fork);
      if (std::ranges::any_of(ways, [](const Instruction& one) { return one.opcode().ends_with("I2F.U32.RP"); })) {
        return ways;
      }
    }
  }
  return code.subspan(call, 1);
}

/// For each call, from the lines that the table gives them and those that truly have one.
std::vector<SourceLine> true_lines(std::vector<SourceLine> given, const std::vector<SourceLine>& unsplit) {
  if (given.size() == unsplit.size()) {
    return unsplit;
  }
  // A loop was unrolled in only one of the two, or a division was saved.
  const std::set<SourceLine> possible(unsplit.begin(), unsplit.end());
  for (SourceLine& line : given) {
    line = possible.size() == 1 ? *possible.begin() : possible.contains(line) ? line : SourceLine{};
  }
  return given;
}

}  // namespace

bool has_wide_division(const ListedKernel& kernel) {
  return !lines_of_calls(kernel, "div").empty() || !lines_of_calls(kernel, "rem").empty();
}

void place_wide_divisions(ListedKernel& kernel, const ListedKernel& unsplit) {
  for (const std::string operation : {"div", "rem"}) {
    const std::vector<SourceLine> lines =
        true_lines(lines_of_calls(kernel, operation), lines_of_calls(unsplit, operation));
    auto line = lines.begin();
    for (Function& function : kernel.functions) {
      const bool is_routine = wide_operation(function.symbol) == operation;
      for (std::size_t n = 0; n < function.instructions.size(); ++n) {
        if (wide_operation(function.instructions[n].callee()) == operation) {
          std::ranges::for_each(both_ways(function.instructions, n), [&](Instruction& one) { one.line = *line; });
          ++line;
        } else if (is_routine) {
          function.instructions[n].line = {};
        }
      }
    }
  }
  pass_lines_to_callees(kernel.functions);
}

}  // namespace cubisect::inspect
