#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace cubisect::probes {

struct TraceFile;

/// How often a warp was found about to issue one instruction, in one state.
struct PcSample {
  std::uint32_t offset = 0;  ///< In bytes, from the start of the function.
  std::string stall;         ///< CUPTI's name, such as `long_scoreboard`; `selected` for a warp that did issue it.
  std::uint64_t count = 0;

  bool operator==(const PcSample&) const = default;
};

struct SampledFunction {
  std::string symbol;
  std::string code_hash;     ///< As in KernelInstance. Empty for a function that is no kernel.
  std::uint64_t module = 0;  ///< Equal for functions of one cubin.
  std::vector<PcSample> samples;

  [[nodiscard]] std::uint64_t count() const;
  bool operator==(const SampledFunction&) const = default;
};

/// Where the warps of a run were. Each busy SM is sampled at a fixed rate, so samples stand for time.
struct PcSamples {
  std::vector<SampledFunction> functions;
  std::uint64_t taken = 0;
  std::uint64_t lost = 0;  ///< Of those taken.

  bool operator==(const PcSamples&) const = default;
};

/// What the processes of a run under sampling found together. Throws an Error if there are no samples, or if so many
/// were lost that the rest could mislead. The text follows a program's name.
[[nodiscard]] PcSamples interpret_samples(std::span<const TraceFile> files);

}  // namespace cubisect::probes
