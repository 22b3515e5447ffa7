#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "probes/trace/sample_format.hpp"

namespace cubisect::probes {

/// What one process's trace holds of PC sampling.
struct PcRecords {
  using ModuleAndSymbol = std::pair<std::uint64_t, std::string>;

  // Each returns whether the record fits those before it.
  [[nodiscard]] bool add(const wire::ModuleKernel& kernel, std::string_view symbol);
  [[nodiscard]] bool add(const wire::PcFunction& function, std::string_view symbol);
  [[nodiscard]] bool add(const wire::StallName& stall, std::string_view name);
  [[nodiscard]] bool add(const wire::PcCount& count, std::string_view text);
  [[nodiscard]] bool add(const wire::PcTotals& all, std::string_view text);

  std::map<ModuleAndSymbol, std::uint64_t> hashes;
  std::vector<ModuleAndSymbol> functions;
  std::vector<std::string> stalls;
  std::vector<wire::PcCount> counts;
  std::uint64_t checksum = 0;
  std::optional<wire::PcTotals> totals;
};

}  // namespace cubisect::probes
