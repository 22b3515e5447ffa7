#pragma once

#include <string>
#include <vector>

#include "harness/model/finding.hpp"
#include "harness/report/json.hpp"

// Where a change came from, beyond the project's own commit.
namespace cubisect::report {

/// `detray 4f2a91c0 "Cache it", in algebra one of 3 commits, 9be01d77..5c0fe1d2`.
[[nodiscard]] std::string describe(const InnerPath& path);
/// "from " and all of a finding's; empty if it has none.
[[nodiscard]] std::string describe_inner(const Finding& change);
/// "cuda=12.4, after 12.1".
[[nodiscard]] std::string describe(const ValueStep& step);

/// Each level holds the next as its `inner`. Null for an empty path.
[[nodiscard]] Json inner_json(const InnerPath& path);

}  // namespace cubisect::report
