#include "harness/model/listing.hpp"

#include <algorithm>

namespace cubisect {

std::string_view Instruction::opcode() const {
  std::string_view rest = text;
  if (rest.starts_with('@')) {
    rest.remove_prefix(rest.find(' ') + 1);
  }
  return rest.substr(0, rest.find(' '));
}

std::string_view Instruction::callee() const {
  const std::size_t start = text.find("`(");
  if (!opcode().starts_with("CALL") || start == std::string::npos) {
    return {};
  }
  const std::string_view rest = std::string_view(text).substr(start + 2);
  return rest.substr(0, rest.find(')'));
}

const Instruction* ListedKernel::find(std::string_view function, std::uint64_t offset) const {
  const auto named = std::ranges::find(functions, function, &Function::symbol);
  if (named == functions.end() || named->instructions.empty()) {
    return nullptr;
  }
  offset += named->instructions.front().offset;
  for (const Function& one : functions) {
    const auto found = std::ranges::lower_bound(one.instructions, offset, {}, &Instruction::offset);
    if (one.section == named->section && found != one.instructions.end() && found->offset == offset) {
      return &*found;
    }
  }
  return nullptr;
}

}  // namespace cubisect
