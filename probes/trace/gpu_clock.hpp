#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "probes/profile.hpp"

namespace cubisect::probes {

/// Splits the time from the first counted kernel's start to the last one's end into kernels, copies and gaps.
/// Takes both in the order in which they started.
class GpuClock {
 public:
  /// A range that opens again begins another `stretch`, and the time between the two does not count.
  void add_kernel(std::uint64_t start, std::uint64_t end, std::uint32_t stretch) {
    const bool opens = first_start_ && stretch > stretch_;
    if (opens) {
      ++stretches_;
      between_ns_ += start - std::min(start, kernels_.end);
    }
    stretch_ = std::max(stretch_, stretch);
    first_start_ = first_start_.value_or(start);
    kernels_.add(start, end);
    all_.add(start, end);
    const std::uint64_t copying_ns = all_.before(kernels_.end) - kernels_.ns - copying_between_ns_;
    if (opens) {
      copying_between_ns_ += copying_ns - copying_ns_;
    } else {
      copying_ns_ = copying_ns;
    }
  }

  void add_copy(std::uint64_t start, std::uint64_t end) {
    if (first_start_) {
      all_.add(start, end);
      ++copies_;
    }
  }

  void write(Metrics& metrics) const {
    const auto put = [&](const char* path, std::uint64_t time) {
      metrics[path] = {static_cast<double>(time), unit::nanoseconds, Better::lower};
    };
    if (first_start_) {
      put("gpu/busy", kernels_.ns);
      put("gpu/span", kernels_.end - *first_start_ - between_ns_);
    }
    if (stretches_ > 1) {
      metrics["gpu/stretches"] = {stretches_, unit::count};
    }
    if (copying_ns_ > 0) {
      put("gpu/copying", copying_ns_);
      metrics["gpu/copies"] = {copies_, unit::count};
    }
  }

 private:
  /// The union of some intervals.
  struct Cover {
    void add(std::uint64_t from, std::uint64_t to) {
      ns += std::max(to, end) - std::max(from, end);
      end = std::max(to, end);
    }
    /// Its part before a time that its last stretch holds.
    [[nodiscard]] std::uint64_t before(std::uint64_t time) const { return ns - (end - time); }

    std::uint64_t ns = 0;
    std::uint64_t end = 0;
  };

  std::optional<std::uint64_t> first_start_;
  std::uint32_t stretch_ = 0;
  double stretches_ = 1;
  std::uint64_t between_ns_ = 0;
  Cover kernels_;
  Cover all_;
  std::uint64_t copying_ns_ = 0;  ///< While no kernel ran.
  std::uint64_t copying_between_ns_ = 0;
  double copies_ = 0;
};

}  // namespace cubisect::probes
