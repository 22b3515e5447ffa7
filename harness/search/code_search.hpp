#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/inspection.hpp"

namespace cubisect::search {

struct CompileCosts {
  double share_of_build = 0;  ///< The time of one compile, over that of building and running a commit.
  std::size_t width = 1;      ///< How many compiles run side by side.
};

/// Finds where a kernel's machine code changes along a row of commits, in rounds of compiles. It looks only between
/// commits whose codes differ, so it passes over a change that is undone exactly.
class CodeSearch {
 public:
  /// `inputs` has a key for each commit, equal where the compile would read the same.
  explicit CodeSearch(std::vector<std::string> inputs);

  /// The commits to compile now, once both ends are recorded. None if builds would be quicker from here on.
  [[nodiscard]] std::vector<std::size_t> next(const CompileCosts& costs);

  /// No code stands for a file that did not compile.
  void record(std::size_t commit, const std::optional<std::string>& code);

  /// Where the code changes or, if it never does, where the inputs do.
  [[nodiscard]] Inspection result() const;

 private:
  /// The commits with new inputs between two codes that differ. The last one's code is known.
  using Suspects = std::vector<std::size_t>;

  [[nodiscard]] std::vector<Suspects> changes() const;
  [[nodiscard]] std::size_t failures() const;

  std::vector<std::string> inputs_;
  std::vector<std::size_t> edits_;                           ///< The commits whose inputs are not the last one's.
  std::map<std::string, std::optional<std::string>> codes_;  ///< By inputs.
  double builds_spent_ = 0;
};

}  // namespace cubisect::search
