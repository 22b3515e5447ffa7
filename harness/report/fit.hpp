#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "harness/report/table.hpp"

// Makes results fit a terminal. Templates and cuBLAS have names of hundreds of characters.
namespace cubisect::report {

/// Of a log, which has no width of its own.
inline constexpr std::size_t usual_width = 120;
/// Of a kernel's name in a sentence.
inline constexpr std::size_t name_width = 48;

/// A kernel's full name, from its short name on.
[[nodiscard]] std::string without_namespace(const std::string& instance);

/// Keeps the two ends, which say most, and the shape, stage or instance in a metric's path.
[[nodiscard]] std::string shortened(const std::string& name, std::size_t width);

/// "a, b, c and 5 more".
[[nodiscard]] std::string some_of(const std::vector<std::string>& names, std::size_t most = 8);

/// Shortens the names in the first column, so that those which differ still do; then leaves out the `spare` columns,
/// in this order, until it fits.
[[nodiscard]] Table fitted(Table table, std::size_t width, std::initializer_list<std::string_view> spare = {});

/// Breaks the lines that are too long at spaces, and a table's rows between cells. A command stays whole, so that it
/// can be copied.
[[nodiscard]] std::string wrapped(const std::string& text, std::size_t width);

}  // namespace cubisect::report
