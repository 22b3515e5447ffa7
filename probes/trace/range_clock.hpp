#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "probes/trace/intervals.hpp"

namespace cubisect::probes {

/// The time that the `nvtx_range` costs: its own kernels and copies, the gaps among them, and all else in which it is
/// open and the card has nothing to do. A wait for work that was launched outside it is no part of that.
class RangeClock {
 public:
  /// With `starts_at_work`, all before the range's first kernel or copy is left out.
  RangeClock(const std::vector<TimeInterval>& stretches, bool starts_at_work) : counts_(!starts_at_work) {
    for (const TimeInterval& stretch : stretches) {
      open_.add(stretch, true);
    }
  }

  /// Takes every kernel and copy in the order in which they started. Those that do not count have the stretch 0.
  void add(TimeInterval work, std::uint32_t stretch) {
    const TimeInterval idle{busy_until_, work.start};
    ns_ += stretch > 0 && stretch == last_stretch_ ? idle.ns() : while_open(idle);
    busy_until_ = std::max(busy_until_, work.end);
    if (stretch > 0) {
      ns_ += TimeInterval{std::max(work.start, own_until_), work.end}.ns();
      own_until_ = std::max(own_until_, work.end);
      last_stretch_ = stretch;
      counts_ = true;
    }
  }

  [[nodiscard]] double ns() const { return ns_ + while_open({busy_until_, UINT64_MAX}); }

 private:
  [[nodiscard]] double while_open(TimeInterval idle) const {
    double ns = 0;
    open_.split(idle, [&](TimeInterval piece, bool) { ns += piece.ns(); });
    return counts_ ? ns : 0;
  }

  Intervals<bool> open_;
  bool counts_;
  std::uint64_t busy_until_ = 0;
  std::uint64_t own_until_ = 0;
  std::uint32_t last_stretch_ = 0;
  double ns_ = 0;
};

}  // namespace cubisect::probes
