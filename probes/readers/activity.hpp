#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "probes/trace/gpu_clock.hpp"
#include "probes/trace/kernel_tally.hpp"

namespace cubisect::probes {

class Log;

/// Launches of one shape, as a profiler lists them.
struct ListedLaunch {
  std::size_t shape = 0;
  double time = 0;  ///< Of all `count`, in nanoseconds.
  std::uint64_t count = 1;
  std::optional<long double> start;  ///< In nanoseconds. A double would round a clock that counts from 1970.
  std::uint32_t process = 0;
  std::uint32_t device = 0;
  /// 0 unless overlap inside it means waiting. It does not where the process is unknown, or for AMD's time stamps.
  std::uint32_t stream = 0;
};

/// What the GPU did in one run of a tracing profiler.
class Activity {
 public:
  explicit Activity(const KernelOptions& options) : tally_(options) {}

  /// The same number for the same shape.
  [[nodiscard]] std::size_t shape(const LaunchShape& shape);
  /// Takes launches in the order in which they started.
  void add(const ListedLaunch& launch);
  void add_in_any_order(std::vector<ListedLaunch> launches);
  void add_copies(const std::string& direction, double time, double count = 1);

  /// Has no metrics without a kernel.
  [[nodiscard]] Profile profile() const;

 private:
  KernelTally tally_;
  std::map<std::tuple<std::string, Dimensions, Dimensions, std::uint32_t, std::uint32_t>, std::size_t> shapes_;
  std::map<std::uint32_t, std::size_t> processes_;
  Metrics copies_;
  std::optional<long double> first_start_;
  long double last_start_ = 0;
  GpuClock clock_;
  bool is_ordered_ = true;
};

/// The percentages in a summary of kernels, which give away that rows were lost, as to `head` or `grep`.
class ListedShares {
 public:
  /// The time may be off by `rounding`.
  void add(double time, std::optional<double> percent, double rounding = 0);
  /// If rows are lost, takes out the totals, and keeps the profile apart from whole ones. Fails if rows were added.
  void check(Profile& profile, const Log& log) const;

 private:
  std::pair<double, double> largest_;  ///< A time and its percentage.
  double sum_ = 0;
  double rounding_ = 0;  ///< The most that `sum_` is too high by.
  bool are_whole_ = true;
};

/// The DIRECTION of `copy/DIRECTION/…`, from a profiler's name for the operation.
[[nodiscard]] std::string copy_direction(std::string_view name);

/// A size or an id, rounded and held to its range.
[[nodiscard]] std::uint32_t whole(double value);

}  // namespace cubisect::probes
