#include "harness/explain/stall_flow.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <set>

namespace cubisect::explain {
namespace {

bool leaves_block(const Instruction& instruction) {
  return std::ranges::any_of(std::array{"BRA", "BRX", "JMP", "JMX", "RET", "EXIT"},
                             [&](const char* name) { return instruction.opcode().starts_with(name); });
}

/// A condition is a guard in front, or an operand before the target, as in `BRA.DIV UR4, 0x2b0`.
bool never_falls_through(const Instruction& instruction) {
  const std::string& text = instruction.text;
  const bool has_condition =
      text.starts_with("BRA") && (text.find(',') != std::string::npos || text.starts_with("BRA.DIV"));
  return leaves_block(instruction) && !text.starts_with('@') && !has_condition;
}

std::optional<std::uint32_t> branch_target(const Instruction& instruction) {
  const std::string& text = instruction.text;
  const std::size_t start = text.rfind("0x");
  std::uint32_t offset = 0;
  // A call of a label is how the compiler writes a branch that is too far for BRA.
  const bool branches = instruction.opcode().starts_with("BRA") || instruction.opcode().starts_with("CALL.REL");
  if (!branches || !instruction.callee().empty() || start == std::string::npos ||
      std::from_chars(text.data() + start + 2, text.data() + text.size(), offset, 16).ec != std::errc()) {
    return std::nullopt;
  }
  return offset;
}

}  // namespace

ControlFlow::ControlFlow(const ListedKernel& kernel) {
  for (const Function& function : kernel.functions) {
    for (const Instruction& instruction : function.instructions) {
      if (!instruction.callee().empty()) {
        calls_[instruction.callee()].push_back(steps_.size());
      }
      numbers_[&instruction] = steps_.size();
      steps_.push_back({&instruction, &function, {}, 0});
    }
  }
  for (const Function& function : kernel.functions) {
    link(function);
  }
  for (std::size_t n = 1; n < steps_.size(); ++n) {
    const FlowStep& last = steps_[n - 1];
    const bool goes_on = steps_[n].before == std::vector{n - 1} && !leaves_block(*last.instruction);
    steps_[n].block = goes_on ? last.block : n;
  }
}

void ControlFlow::link(const Function& function) {
  const std::vector<Instruction>& code = function.instructions;
  if (code.empty()) {
    return;
  }
  const std::size_t first = step_of(code.front());
  steps_[first].before = calls_of(function);
  std::vector<std::size_t> jump_tables;
  for (std::size_t n = 0; n < code.size(); ++n) {
    if (n + 1 < code.size() && !never_falls_through(code[n])) {
      steps_[first + n + 1].before.push_back(first + n);
    }
    if (const auto offset = branch_target(code[n])) {
      const auto target = std::ranges::lower_bound(code, *offset, {}, &Instruction::offset);
      if (target != code.end()) {
        steps_[step_of(*target)].before.push_back(first + n);
      }
    } else if (code[n].opcode().starts_with("BRX")) {
      jump_tables.push_back(first + n);
    }
  }
  // The listing does not say where a switch's table leads, but nothing else leads to these.
  for (std::size_t n = 1; n < code.size(); ++n) {
    if (steps_[first + n].before.empty()) {
      steps_[first + n].before = jump_tables;
    }
  }
}

std::vector<std::size_t> ControlFlow::calls_of(const Function& function) const {
  const auto calls = calls_.find(function.symbol);
  return calls == calls_.end() ? std::vector<std::size_t>() : calls->second;
}

std::vector<std::size_t> ControlFlow::walk_back(std::size_t from,
                                                const std::function<OnTheWay(const Instruction&)>& visit) const {
  std::vector<std::size_t> taken;
  std::set<std::size_t> seen;
  for (std::vector<std::size_t> open = steps_[from].before; !open.empty();) {
    const std::size_t step = open.back();
    open.pop_back();
    if (!seen.insert(step).second) {
      continue;
    }
    const OnTheWay what = visit(*steps_[step].instruction);
    if (what == OnTheWay::take || what == OnTheWay::take_and_stop) {
      taken.push_back(step);
    }
    if (what == OnTheWay::pass || what == OnTheWay::take) {
      open.insert(open.end(), steps_[step].before.begin(), steps_[step].before.end());
    }
  }
  return taken;
}

}  // namespace cubisect::explain
