#pragma once

#include <compare>
#include <string>

#include "harness/base/digest.hpp"

namespace cubisect {

/// With a format's name after it, the profiler of an imported series.
inline constexpr const char* import_prefix = "import:";
/// Ends the profiler of a series whose kernels have stage marks.
inline constexpr const char* marked_suffix = "+stages";

/// The results that may be set against each other: a change is judged only inside one series.
struct Series {
  std::string benchmark;
  std::string variant;
  std::string profiler;  ///< `cupti`, `ncu`, `none`, `code` or `import:FORMAT`.
  std::string machine;
  std::string config;

  /// Stored ids are made of it, so it never changes.
  [[nodiscard]] std::string key() const { return joined_key({benchmark, variant, profiler, machine, config}); }
  /// "throughput[grid=8]".
  [[nodiscard]] std::string label() const { return variant.empty() ? benchmark : benchmark + "[" + variant + "]"; }
  /// "throughput[grid=8] on NVIDIA H100 (profiler cupti, config 1f3a…)".
  [[nodiscard]] std::string description() const {
    return label() + (machine.empty() ? "" : " on " + machine) + " (profiler " + profiler +
           (config.empty() ? "" : ", config " + config) + ")";
  }
  [[nodiscard]] bool is_imported() const { return profiler.starts_with(import_prefix); }
  /// Of machine code, which has no noise and is no time.
  [[nodiscard]] bool is_exact() const { return profiler.starts_with("code"); }
  [[nodiscard]] bool is_marked() const { return profiler.ends_with(marked_suffix); }
  auto operator<=>(const Series&) const = default;
};

}  // namespace cubisect
