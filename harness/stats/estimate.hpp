#pragma once

#include <cstddef>
#include <vector>

namespace cubisect::stats {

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

/// The trimmed mean of at least one change, with the noise that Tukey and McLaughlin's t test gives it.
/// `prior` is noise seen elsewhere; it counts for a few pairs at most.
[[nodiscard]] Summary summarise(std::vector<double> changes, const Noise& prior = {});

[[nodiscard]] Noise pooled(const Noise& one, const Noise& other);

/// The weighted mean. An estimate with no variance outweighs any other.
[[nodiscard]] Estimate combined(const Estimate& one, const Estimate& other);

/// The squared distance between independent estimates, in standard errors. Their variances must not both be 0.
[[nodiscard]] double chi_square(const Estimate& one, const Estimate& other);

/// Half the width of Student's interval, which misses with probability `miss`. The noise must have some freedom.
[[nodiscard]] double half_width(const Summary& summary, double miss);

/// Of at least one value.
[[nodiscard]] double median(std::vector<double> values);

}  // namespace cubisect::stats
