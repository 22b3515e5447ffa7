#pragma once

#include <cstdlib>
#include <utility>
#include <vector>

#include "harness/explain/instruction_classes.hpp"
#include "harness/model/hunk.hpp"

namespace cubisect::explain {

/// A class that a kernel has more or fewer of.
struct ClassChange {
  InstructionClass kind;
  int before = 0;
  int after = 0;
  /// The head's lines that account for it, the largest share first. The shares add up to the change.
  std::vector<std::pair<SourceLine, int>> shares;

  [[nodiscard]] int weight() const { return kind.weight * std::abs(after - before); }
};

/// The weightiest first. What only went from one line to another is no change.
[[nodiscard]] std::vector<ClassChange> class_changes(const ListedKernel& base, const ListedKernel& head,
                                                     const std::vector<Hunk>& hunks);

}  // namespace cubisect::explain
