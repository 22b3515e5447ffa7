#pragma once

#include <string>

#include "flags/starter.hpp"
#include "harness/report/table.hpp"

namespace cubisect::report {

/// What `init` wrote to `path`, and what to do next.
[[nodiscard]] std::string render(const flags::Starter& starter, const std::string& path, Format format);

}  // namespace cubisect::report
