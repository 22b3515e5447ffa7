#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "probes/profile.hpp"

namespace cubisect::probes {

/// The launches of one kernel that had one grid and block.
struct ShapeTotals {
  Dimensions grid{};
  Dimensions block{};
  double launches = 0;
  double time_ns = 0;
};

[[nodiscard]] double thread_count(const Dimensions& grid, const Dimensions& block);

/// The SHAPE of such a launch where shapes are not pooled.
[[nodiscard]] std::string shape_name(const Dimensions& grid, const Dimensions& block);

/// Whether such a launch counts in a SHAPE, pooled or not.
[[nodiscard]] bool is_of_shape(std::string_view name, const Dimensions& grid, const Dimensions& block);

/// The threads of one launch of a SHAPE, or the most in its pool.
[[nodiscard]] double threads_of_shape(std::string_view name);

/// Adds `kernel/NAME/shape/SHAPE/…` for a kernel that has several shapes, leaving out those below `least_ns`. Where
/// grids vary with the data, shapes are pooled by their number of threads, in powers of two.
void write_shapes(const std::string& kernel, const std::vector<ShapeTotals>& shapes, double least_ns, Metrics& metrics);

}  // namespace cubisect::probes
