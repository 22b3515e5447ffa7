#include "probes/trace/pc_samples.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/base/error.hpp"
#include "probes/trace/trace_file.hpp"

namespace cubisect::probes {
namespace {

constexpr double max_lost_share = 0.05;
constexpr const char* with_cores_to_spare = "run it where a processor core is free to fetch them";

const wire::PcTotals& totals_of(const TraceFile& file) {
  if (!file.pc.totals) {
    throw Error("left a trace that holds no samples", "check that the probe and cubisect are of one release");
  }
  if (file.pc.totals->overflows > 0) {
    throw Error("lost an unknown number of its samples, as the card's buffer ran full", with_cores_to_spare);
  }
  return *file.pc.totals;
}

}  // namespace

bool PcRecords::add(const wire::ModuleKernel& kernel, std::string_view symbol) {
  hashes[{kernel.module, std::string(symbol)}] = kernel.hash;
  return true;
}

bool PcRecords::add(const wire::PcFunction& function, std::string_view symbol) {
  functions.emplace_back(function.module, symbol);
  return !totals;
}

bool PcRecords::add(const wire::StallName& stall, std::string_view name) {
  stalls.emplace_back(name);
  return !name.empty() && stall.number + std::size_t{1} == stalls.size();
}

bool PcRecords::add(const wire::PcCount& count, std::string_view text) {
  counts.push_back(count);
  checksum = wire::with_count(checksum, count);
  return !totals && text.empty() && count.function < functions.size() && count.stall < stalls.size();
}

bool PcRecords::add(const wire::PcTotals& all, std::string_view text) {
  return !std::exchange(totals, all) && text.empty() && all.checksum == checksum;
}

std::uint64_t SampledFunction::count() const {
  std::uint64_t sum = 0;
  for (const PcSample& sample : samples) {
    sum += sample.count;
  }
  return sum;
}

PcSamples interpret_samples(std::span<const TraceFile> files) {
  std::map<PcRecords::ModuleAndSymbol, std::map<std::pair<std::uint32_t, std::string>, std::uint64_t>> counts;
  std::map<PcRecords::ModuleAndSymbol, std::uint64_t> hashes;
  PcSamples all;
  for (const TraceFile& file : files) {
    std::uint64_t kept = 0;
    for (const wire::PcCount& count : file.pc.counts) {
      counts[file.pc.functions[count.function]][{count.offset, file.pc.stalls[count.stall]}] += count.samples;
      kept += count.samples;
    }
    hashes.insert(file.pc.hashes.begin(), file.pc.hashes.end());
    const std::uint64_t taken = std::max(kept, totals_of(file).taken);
    all.taken += taken;
    all.lost += taken - kept;
  }
  if (static_cast<double>(all.lost) > max_lost_share * static_cast<double>(all.taken)) {
    throw Error(fmt::format("lost {} of its {} samples", all.lost, all.taken), with_cores_to_spare);
  }
  if (counts.empty()) {
    throw Error("ran no kernel for long enough to be sampled", "give it more work, and let it wait for its kernels");
  }
  for (const auto& [name, places] : counts) {
    const auto hash = hashes.find(name);
    SampledFunction& function = all.functions.emplace_back(
        SampledFunction{.symbol = name.second,
                        .code_hash = hash == hashes.end() ? "" : fmt::format("{:016x}", hash->second),
                        .module = name.first});
    for (const auto& [place, count] : places) {
      function.samples.push_back({place.first, place.second, count});
    }
  }
  return all;
}

}  // namespace cubisect::probes
