#pragma once

#include <string>
#include <vector>

#include "harness/model/hunk.hpp"
#include "harness/model/listing.hpp"
#include "harness/model/reason_table.hpp"
#include "probes/profile.hpp"

namespace cubisect::explain {

/// A kernel at one commit.
struct ListedSide {
  Listing listing;
  /// What a run launched or, under the profiler `code`, what the build holds.
  std::vector<probes::KernelInstance> seen;
};

/// The classes of instruction that one instance of the kernel has more or fewer of, the weightiest first, on the head's
/// lines. It is the instance that `metric` names, or else the one whose time rose most, or else whose code changed
/// most. Empty where a side has no listing.
[[nodiscard]] ReasonTable code_table(const ListedSide& base, const ListedSide& head, const std::vector<Hunk>& hunks,
                                     const std::string& metric);

}  // namespace cubisect::explain
