#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cubisect::probes {

/// The units that cubisect scales for reading. A program's own output may bring any other.
namespace unit {
inline constexpr const char* nanoseconds = "ns";
inline constexpr const char* percent = "%";
inline constexpr const char* bytes = "bytes";
inline constexpr const char* count = "count";
inline constexpr const char* per_second = "1/s";
}  // namespace unit

/// Which way is an improvement. `neither` marks a figure that explains or checks, such as a register count.
enum class Better { neither, lower, higher };

struct Metric {
  double value = 0;  ///< Always finite.
  std::string unit;
  Better better = Better::neither;

  bool operator==(const Metric&) const = default;
};

/// By path, such as `kernel/fit/time`.
using Metrics = std::map<std::string, Metric, std::less<>>;

using Dimensions = std::array<std::uint32_t, 3>;

/// "128", "32x4".
[[nodiscard]] inline std::string dimensions_text(const Dimensions& axes) {
  std::string text = std::to_string(axes[0]);
  for (std::size_t axis = 1; axis < (axes[2] > 1 ? 3 : axes[1] > 1 ? 2 : 1); ++axis) {
    text += "x" + std::to_string(axes[axis]);
  }
  return text;
}

/// Kernels in whose short name `regex` is found are shown as one, called `name`. The first group that fits decides.
struct KernelGroup {
  std::string name;
  std::string regex;

  bool operator==(const KernelGroup&) const = default;
};

/// All launches of one template instance or overload in one run.
/// Where launches differ in shape, the shape is the one that took the most time.
struct KernelInstance {
  std::string name;       ///< Short and stable, after the recipe's grouping; not percent-encoded.
  std::string full_name;  ///< Cleared of library versions and per-build hashes.
  std::uint64_t launches = 0;
  std::uint64_t time_ns = 0;
  Dimensions grid{};
  Dimensions block{};
  std::uint32_t registers = 0;
  std::uint32_t shared_bytes = 0;   ///< Static and dynamic, for each block.
  std::uint32_t local_bytes = 0;    ///< For each thread: spills and stack.
  std::optional<double> occupancy;  ///< Theoretical, in percent, weighted by time.
  std::string limiter;              ///< What caps the occupancy; empty where unknown.
  std::string code_hash;            ///< Of the machine code; empty where unknown.

  bool operator==(const KernelInstance&) const = default;
};

/// What one valid run yields, whichever probe or reader it came from.
struct Profile {
  Metrics metrics;
  std::vector<KernelInstance> kernels;
  /// What the run saw of its surroundings and what changes the meaning of its figures, such as the CUPTI version.
  std::map<std::string, std::string> environment;
  /// For the user: things that were odd, but that leave the run valid.
  std::vector<std::string> warnings;
  /// By kernel: the stages of one launch, in the form that probes/trace/stage_picture.hpp reads.
  std::map<std::string, std::string> stage_pictures;

  bool operator==(const Profile&) const = default;
};

}  // namespace cubisect::probes
