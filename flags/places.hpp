#pragma once

#include <string>
#include <string_view>

#include "flags/step.hpp"

namespace cubisect::flags {

/// The built-in placeholders, which are known only once a Plan has a slot. Folders are absolute.
/// One that is left at its default stays as it was written, so `fill(step, {})` is a step for showing.
struct Places {
  std::string source = "{source}";
  std::string build = "{build}";
  std::string cache = "{cache}";
  std::string commit = "{commit}";
  std::string jobs = "{jobs}";
  std::string recipe_dir = "{recipe_dir}";
  std::string probe = "{probe}";
  std::string trace_dir = "{trace_dir}";
  std::string scratch = "{scratch}";
  std::string cubisect_prefix = "{cubisect_prefix}";
  std::string gpu_arch = "{gpu_arch}";  ///< Such as `90`.
};

// Each takes a part of a Plan, and is called once on it: what comes out is plain text.

[[nodiscard]] std::string fill(std::string_view text, const Places& places);

/// For text that a shell will read: each place is quoted as its surroundings need.
[[nodiscard]] std::string fill_shell(std::string_view text, const Places& places);

/// A relative `cwd` is taken from `{source}`, and a relative `stdin` from `cwd`.
[[nodiscard]] Step fill(const Step& step, const Places& places);

/// Fills its step and its ncu options.
[[nodiscard]] Benchmark fill(const Benchmark& benchmark, const Places& places);

/// A relative origin is taken from `{recipe_dir}`.
[[nodiscard]] Input fill(const Input& input, const Places& places);

}  // namespace cubisect::flags
