#pragma once

#include <string_view>
#include <vector>

#include "harness/model/hunk.hpp"

namespace cubisect::narrow {

/// That one hunk does not build without another.
struct Need {
  std::size_t hunk = 0;
  std::size_t needed = 0;
  double chance = 0;
};

/// For every two hunks, from their text: one declares a name that the other uses, or opens a brace that the other
/// closes. `before` and `after` are all that the changed files hold. It only guesses, and builds correct it.
[[nodiscard]] std::vector<Need> likely_needs(const std::vector<Hunk>& hunks, std::string_view before,
                                             std::string_view after);

}  // namespace cubisect::narrow
