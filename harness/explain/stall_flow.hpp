#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "harness/model/listing.hpp"

namespace cubisect::explain {

/// Which instructions of a kernel can run just before which: across branches, loops and calls.
/// A step is an instruction's number among those of all the kernel's functions.
class ControlFlow {
 public:
  struct FlowStep {
    const Instruction* instruction;
    const Function* function;
    std::vector<std::size_t> before;
    /// The first step of the stretch that has no way in or out between it and this one.
    std::size_t block;
  };
  enum class OnTheWay { pass, take, take_and_stop, stop };

  /// Keeps pointers into the kernel.
  explicit ControlFlow(const ListedKernel& kernel);

  [[nodiscard]] const std::vector<FlowStep>& steps() const { return steps_; }
  [[nodiscard]] std::size_t step_of(const Instruction& instruction) const { return numbers_.at(&instruction); }
  [[nodiscard]] std::vector<std::size_t> calls_of(const Function& function) const;

  /// Goes back from a step on every path, until `visit` stops it there. Returns the steps that it took.
  [[nodiscard]] std::vector<std::size_t> walk_back(std::size_t from,
                                                   const std::function<OnTheWay(const Instruction&)>& visit) const;

 private:
  void link(const Function& function);

  std::vector<FlowStep> steps_;
  std::map<const Instruction*, std::size_t> numbers_;
  std::map<std::string_view, std::vector<std::size_t>> calls_;  ///< By the callee's symbol.
};

}  // namespace cubisect::explain
