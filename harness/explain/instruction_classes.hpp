#pragma once

#include <compare>
#include <map>
#include <string>

#include "harness/model/listing.hpp"

namespace cubisect::explain {

struct InstructionClass {
  std::string name;  ///< In the plural: "FP64 divisions", "128-bit global loads".
  /// Roughly what one costs, in simple instructions. It only orders rows.
  int weight = 1;

  /// Any edit shuffles a few of these.
  [[nodiscard]] bool is_plain() const { return weight == 1; }
  auto operator<=>(const InstructionClass&) const = default;
};

/// The class of integer arithmetic, moves and all that has none of its own.
inline constexpr const char* other_instructions = "other instructions";

using ClassCounts = std::map<InstructionClass, int>;

/// What stands on each source line of a kernel and of the functions that it calls. A division or a root counts once,
/// where it is written: the compiler's routine for it and its inlined fast path do not count.
[[nodiscard]] std::map<SourceLine, ClassCounts> count_by_line(const ListedKernel& kernel);

}  // namespace cubisect::explain
