#pragma once

#include <string>
#include <string_view>

#include "harness/report/table.hpp"

namespace cubisect::report {

/// Scaled for reading, to four digits: "1.694 ms", "31.2%", "12.50 MiB", "96".
[[nodiscard]] std::string quantity(double value, std::string_view unit);
[[nodiscard]] Cell quantity_cell(double value, std::string_view unit);

/// A ratio of new over old as a change: "+18.8%".
[[nodiscard]] std::string change(double ratio);

/// "40 s", "12 min", "3.5 h".
[[nodiscard]] std::string rough_duration(double seconds);

/// "1 commit", "9 builds".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);

}  // namespace cubisect::report
