#pragma once

#include <string>
#include <string_view>

namespace cubisect {

/// Scaled for reading, to four digits: "1.694 ms", "31.2%", "12.50 MiB", "96".
[[nodiscard]] std::string quantity(double value, std::string_view unit);

/// A ratio of new over old as a change: "+18.8%".
[[nodiscard]] std::string change(double ratio);

/// "40 s", "12 min", "3.5 h".
[[nodiscard]] std::string rough_duration(double seconds);

}  // namespace cubisect
