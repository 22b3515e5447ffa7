#include "db/commits.hpp"
#include "db/findings.hpp"
#include "db/lines.hpp"
#include "tests/unit/db/fixture.hpp"

namespace cubisect::db {
namespace {

using Manual = StoreTest;

TEST_F(Manual, HasOnlyQueriesThatFindWhatTheyPromise) {
  const auto measure = [&](const char* hash, const char* tag, double time, double registers) {
    Measurement measurement = at(hash);
    measurement.commit.tags = {tag};
    for (const double noise : {0.0, 1.0}) {
      cubisect::Run run = timed(time + noise);
      run.profile.metrics["gpu/time"] = {time + noise, "ns"};
      run.profile.metrics["kernel/fit/registers"] = {registers, "count"};
      run.profile.kernels = {{.name = "fit", .full_name = "fit<float>", .local_bytes = 8}};
      add_run(store, measurement, run);
    }
  };
  measure("a", "v1.0", 100, 32);
  measure("c", "v1.1", 120, 64);
  add_failure(store, at("b", "plan", "2"), {"compile", "exit status 1"});
  add_build(store, {.commit = {"a"}, .steps = {{"compile", 9}}});
  set_line(store, std::vector<std::string>{"a", "b", "c"});
  save_finding(store, {.series = series, .commit = {"c"}, .state = State::confirmed, .metrics = {{"gpu/time", 1.2}}});

  const std::string page = bytes_of("../docs/sql.md");
  const std::string fence = "```sql\n";
  ASSERT_THAT(page, testing::HasSubstr(fence));
  for (std::size_t start = page.find(fence); start != std::string::npos; start = page.find(fence, start)) {
    start += fence.size();
    const std::string sql = page.substr(start, page.find("```", start) - start);
    EXPECT_NE(ask(sql), "") << sql;
  }
}

}  // namespace
}  // namespace cubisect::db
