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

/// The SHAPE of `kernel/NAME/shape/SHAPE/LEAF`.
[[nodiscard]] std::optional<std::string> shape_of(std::string_view path);

/// The decoded FULL of `kernel/NAME/instance/FULL/LEAF`.
[[nodiscard]] std::optional<std::string> instance_of(std::string_view path);

/// `kernel/NAME/stage/STAGE/LEAF`.
[[nodiscard]] std::string stage_metric(std::string_view kernel, std::string_view stage, std::string_view leaf);

/// The decoded STAGE of such a path.
[[nodiscard]] std::optional<std::string> stage_of(std::string_view path);

/// `code/ARCH/KERNEL/LEAF`.
[[nodiscard]] std::string code_metric(std::string_view arch, std::string_view kernel, std::string_view leaf);

/// Whether one reading gives a metric's very value, as it does for machine code.
[[nodiscard]] inline bool is_exact(std::string_view path) { return path.starts_with("code/"); }

/// Whether it is `range/NAME/span`, which only a benchmark's `nvtx_range` has.
[[nodiscard]] inline bool is_range_span(std::string_view path) {
  return path.starts_with("range/") && path.ends_with("/span");
}

/// Whether it is an elapsed time that reaches beyond the first kernel and the last.
[[nodiscard]] inline bool is_wall(std::string_view path) {
  return path == "process/wall" || path == "untraced/wall" || is_range_span(path);
}

/// The path with another last segment.
[[nodiscard]] inline std::string sibling(std::string_view path, std::string_view leaf) {
  return std::string(path.substr(0, path.rfind('/') + 1)).append(leaf);
}

}  // namespace cubisect::probes
