#pragma once

// Matches the symbols of functions with their definitions. Both are spelt `name`, or `scope::name` with the nearest
// class or namespace.

#include <set>
#include <string>
#include <string_view>

namespace cubisect::workspace {

/// Empty for a constructor, an operator, a template, and what the toolchain adds.
[[nodiscard]] std::string spelling_of(std::string_view symbol);

/// In C, C++ or CUDA. One that names no scope is given both alone and in each namespace that the text has opened.
[[nodiscard]] std::set<std::string> functions_defined_in(std::string_view code);

}  // namespace cubisect::workspace
