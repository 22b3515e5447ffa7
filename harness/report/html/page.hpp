#pragma once

#include <string>

#include "harness/report/overview.hpp"

namespace cubisect::report::html {

/// A whole document, with no script and nothing to fetch. Its size hardly grows with the number of commits.
[[nodiscard]] std::string page(const Overview& overview);

}  // namespace cubisect::report::html
