#pragma once

#include <string_view>

#include "harness/model/listing.hpp"

namespace cubisect::explain {

/// The part of the GPU that an instruction needs, as far as a programmer can do something about it.
enum class Resource {
  arithmetic,
  division,  ///< The compiler's routine for it.
  fp64,
  tensor,
  special,
  global_load,
  global_store,
  atomic,
  local,
  texture,
  shared,
  constant,
  shuffle,
  barrier,
  fence,
  branch,
  sleep,
  fetch,  ///< Of the instructions themselves.
};

[[nodiscard]] Resource resource_of(const Instruction& instruction);

/// Whether it goes through the L1 and texture unit, whose waits CUPTI calls `long_scoreboard`.
[[nodiscard]] bool has_long_latency(Resource resource);

/// Where the time goes, for a GPU engineer who does not know CUPTI's names.
[[nodiscard]] std::string_view plain_words(Resource resource);

}  // namespace cubisect::explain
