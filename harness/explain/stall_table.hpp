#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/explain/stall_charges.hpp"
#include "harness/model/comparison.hpp"
#include "harness/model/hunk.hpp"
#include "harness/model/reason_table.hpp"

namespace cubisect::explain {

/// How many times as long the kernel of these names takes for the same work. None if it is not slower, as where it is
/// only launched more often: its lines then have nothing to tell.
[[nodiscard]] std::optional<double> kernel_slowdown(const Comparison& comparison,
                                                    const std::vector<std::string>& names);

/// A kernel's code on one side, and a run of that side.
struct SampledCode {
  const Listing& listing;
  const probes::PcSamples& samples;
};

/// The head's lines whose time grew most. Samples say how each side's time is shared out, and `ratio` how much longer
/// the head's is, so neither clocks nor launches need be equal under sampling.
[[nodiscard]] ReasonTable slower_lines(const SampledCode& base, const SampledCode& head, double ratio,
                                       const std::vector<Hunk>& hunks);

/// The lines of one run that took most of the kernels' time.
[[nodiscard]] ReasonTable hottest_lines(const SampledCode& run);

}  // namespace cubisect::explain
