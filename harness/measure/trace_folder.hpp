#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <random>

namespace cubisect::measure {

/// A name for the trace folder of a run that has no workspace.
[[nodiscard]] inline std::filesystem::path new_trace_folder(const std::filesystem::path& parent) {
  std::random_device random;
  return parent / fmt::format("cubisect-trace-{:08x}{:08x}", random(), random());
}

}  // namespace cubisect::measure
