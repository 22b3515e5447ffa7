#pragma once

#include <string>
#include <vector>

namespace cubisect {

/// A kernel, as its runs show it.
struct KernelSought {
  std::vector<std::string> names;       ///< Short ones: several where it was renamed, or stands for a group.
  std::vector<std::string> full_names;  ///< Of the instances that were launched, the likeliest to be at fault first.
  std::string architecture;             ///< Such as `80`, where that is not the card's.
};

/// What compiling one kernel's file has shown of a row of commits.
struct Inspection {
  /// For each commit, how likely it is to have changed the kernel, from 0 to 1. Empty where nothing could be learnt.
  std::vector<double> chances;
  bool is_crowded = false;  ///< The code changes too often to place each change, which a shorter row may allow.
  int compiles = 0;
  std::string remark;  ///< For the user: what was found, or why nothing was.

  // Where the code of each commit was asked for.
  std::vector<std::string> codes;   ///< Equal for equal code; empty where the file does not compile.
  std::vector<std::string> inputs;  ///< The files of the ends that bear on the code.
};

}  // namespace cubisect
