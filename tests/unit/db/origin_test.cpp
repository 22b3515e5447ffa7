#include "db/findings.hpp"
#include "tests/unit/db/fixture.hpp"

namespace cubisect::db {
namespace {

using Origin = StoreTest;

TEST_F(Origin, KeepsNestedDependenciesAndRangesApart) {
  Finding finding{.series = series, .commit = {"c"}, .state = State::confirmed, .metrics = {{"gpu/time", 1.2}}};
  finding.inner = {{{"detray", "d2", "d1", "Bump algebra"}, {"algebra", "a3", "a1", "It's new", {"a2", "a3"}}},
                   {{"vecmem", "v2", "v1", "Pad"}}};
  save_finding(store, finding);
  EXPECT_EQ(read_findings(store).at(0).inner, finding.inner);
  finding.inner.pop_back();
  save_finding(store, finding);
  EXPECT_EQ(read_findings(store).at(0).inner, finding.inner);
}

}  // namespace
}  // namespace cubisect::db
