#pragma once

#include <optional>
#include <string>

#include "probes/trace/format.hpp"

namespace cubisect::probes {

/// How many blocks fit on one SM by each resource alone.
struct BlockLimits {
  double warps, registers, shared_memory, blocks;
};

/// The scarcest resources, such as "registers and shared memory"; "warps" if they are among them.
[[nodiscard]] std::string limiter_of(const BlockLimits& limits);

struct Occupancy {
  double percent;
  std::string limiter;
};

/// Nothing for a card that is newer than the toolkit, or in a build without CUDA.
[[nodiscard]] std::optional<Occupancy> theoretical_occupancy(const wire::Device& device, const wire::Shape& shape);

}  // namespace cubisect::probes
