#pragma once

#include <optional>
#include <string_view>

#include "probes/profile.hpp"

namespace cubisect::probes {

/// Whether a word sets a scale, and does not just name what is counted: `ms`, `GiB/s`, `us/event`, `Mpps`.
[[nodiscard]] bool is_unit(std::string_view word);

/// How many of `to` make one `from`; nothing unless both measure the same thing.
[[nodiscard]] std::optional<double> unit_ratio(std::string_view from, std::string_view to);

/// The metric's value in another unit, if it has one there. Where either unit is empty, the value stays as it is.
[[nodiscard]] std::optional<double> value_in(const Metric& metric, std::string_view unit);

}  // namespace cubisect::probes
