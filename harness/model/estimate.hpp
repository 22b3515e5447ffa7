#pragma once

#include <cstddef>

namespace cubisect {

/// How much the change in one pair of runs scatters, and how well that is known.
struct Noise {
  double variance = 0;
  double freedom = 0;  ///< Degrees of freedom; 0 where nothing is known.
};

/// A value and the square of its standard error.
struct Estimate {
  double value = 0;
  double variance = 0;
};

/// What some pairs say of a change.
struct Summary {
  double centre = 0;
  Noise noise;
  std::size_t pairs = 0;

  [[nodiscard]] Estimate estimate() const { return {centre, noise.variance / static_cast<double>(pairs)}; }
};

struct Interval {
  double low = 0;
  double high = 0;
};

}  // namespace cubisect
