#pragma once

#include <compare>
#include <map>
#include <string>

#include "harness/explain/stall_causes.hpp"
#include "harness/model/listing.hpp"
#include "probes/trace/pc_samples.hpp"

namespace cubisect::explain {

/// Why a line took time.
struct StallCause {
  Resource resource;  ///< Of the instruction that was charged.
  std::string stall;  ///< CUPTI's name.

  auto operator<=>(const StallCause&) const = default;
};

/// Samples. The line is empty for those that have none in the user's files.
using Charges = std::map<SourceLine, std::map<StallCause, double>>;

/// A sample shows the instruction that a warp could not issue. This charges it to the one that kept the warp from it:
/// the load that it waited for, the barrier before it, or those that kept its pipe busy.
/// Throws an Error unless the listing is of the code that was sampled. Empty if that has no samples.
[[nodiscard]] Charges charge_samples(const ListedKernel& kernel, const probes::PcSamples& samples);

}  // namespace cubisect::explain
