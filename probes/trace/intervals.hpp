#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace cubisect::probes {

/// From `start` up to `end`, in nanoseconds.
struct TimeInterval {
  std::uint64_t start = 0, end = 0;

  [[nodiscard]] double ns() const { return end > start ? static_cast<double>(end - start) : 0; }
};

/// Intervals that do not overlap, each with a label.
template <typename Label>
class Intervals {
 public:
  /// Takes them in the order of their starts. Leaves out what earlier ones cover, and returns the rest.
  TimeInterval add(TimeInterval interval, Label label) {
    interval.start = std::max(interval.start, parts_.empty() ? 0 : parts_.back().interval.end);
    if (interval.start < interval.end) {
      parts_.push_back({interval, label});
    }
    return interval;
  }

  /// Calls `take` with each covered piece of `whole` and its label. Returns the other pieces.
  template <typename Take>
  std::vector<TimeInterval> split(TimeInterval whole, const Take& take) const {
    std::vector<TimeInterval> rest;
    auto part =
        std::ranges::partition_point(parts_, [&](const Labelled& one) { return one.interval.end <= whole.start; });
    for (; part != parts_.end() && part->interval.start < whole.end && whole.start < whole.end; ++part) {
      if (whole.start < part->interval.start) {
        rest.push_back({whole.start, part->interval.start});
      }
      take(TimeInterval{std::max(whole.start, part->interval.start), std::min(whole.end, part->interval.end)},
           part->label);
      whole.start = part->interval.end;
    }
    if (whole.start < whole.end) {
      rest.push_back(whole);
    }
    return rest;
  }

  [[nodiscard]] bool covers(std::uint64_t time) const {
    const auto part =
        std::ranges::partition_point(parts_, [&](const Labelled& one) { return one.interval.end <= time; });
    return part != parts_.end() && part->interval.start <= time;
  }

 private:
  struct Labelled {
    TimeInterval interval;
    Label label;
  };
  std::vector<Labelled> parts_;
};

}  // namespace cubisect::probes
