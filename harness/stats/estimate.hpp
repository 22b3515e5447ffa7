#pragma once

#include <cstddef>
#include <vector>

#include "harness/model/estimate.hpp"

namespace cubisect::stats {

/// With noise that was seen elsewhere blended in. That counts for a few pairs at most.
[[nodiscard]] Summary given(const Summary& summary, const Noise& prior);

/// With fewer pairs, those that are left beside an outlier could agree by luck.
inline constexpr std::size_t fewest_for_ranks = 8;

/// Of at least one change: the mean of a few, or from `fewest_for_ranks` on an estimate that outliers cannot drag.
[[nodiscard]] Summary summarise(const std::vector<double>& changes);

/// `after` less `before`, which are independent, with Welch's degrees of freedom: none if either has none.
[[nodiscard]] Summary difference(const Summary& before, const Summary& after);

[[nodiscard]] Noise pooled(const Noise& one, const Noise& other);

/// The weighted mean. An estimate with no variance outweighs any other.
[[nodiscard]] Estimate combined(const Estimate& one, const Estimate& other);

/// The squared distance between independent estimates, in standard errors. Their variances must not both be 0.
[[nodiscard]] double chi_square(const Estimate& one, const Estimate& other);

/// The chi-square of 3 standard errors, beyond which two estimates are taken to differ.
inline constexpr double misfit = 9;

/// Half the width of Student's interval, which misses with probability `miss`. The noise must have some freedom.
[[nodiscard]] double half_width(const Summary& summary, double miss);

/// Of at least one value.
[[nodiscard]] double median(std::vector<double> values);

}  // namespace cubisect::stats
