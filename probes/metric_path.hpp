#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cubisect::probes {

/// Makes one path segment of a name, by percent-encoding `/`, `*` and `%`.
[[nodiscard]] std::string encode_segment(std::string_view name);
[[nodiscard]] std::string decode_segment(std::string_view segment);

/// The segments of a path, still encoded.
[[nodiscard]] std::vector<std::string_view> segments(std::string_view path);

/// `kernel/NAME/LEAF`.
[[nodiscard]] std::string kernel_metric(std::string_view kernel, std::string_view leaf);

/// The decoded NAME of a path below `kernel/NAME/`.
[[nodiscard]] std::optional<std::string> kernel_of(std::string_view path);

}  // namespace cubisect::probes
