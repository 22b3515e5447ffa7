#include "harness/explain/host_growth.hpp"

#include <gmock/gmock.h>

#include <random>

namespace cubisect::explain {
namespace {

using probes::HostCost;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum probes::HostActivity;

class HostGrowth : public testing::Test {
 protected:
  /// Eight runs of each side, whose times scatter by that share.
  ReasonTable compare(const std::vector<HostCost>& base, const std::vector<HostCost>& head,
                      const std::string& metric = "gpu/span", double scatter = 0.02) {
    const auto runs = [&](const std::vector<HostCost>& costs) {
      std::vector<probes::HostTime> times(8, {costs, 1});
      for (probes::HostTime& time : times) {
        for (HostCost& cost : time.costs) {
          const double factor = std::lognormal_distribution(0.0, scatter)(random_);
          cost.idle_ns *= factor;
          cost.total_ns *= factor;
        }
      }
      return times;
    };
    return host_growth(runs(base), runs(head), {.metric = metric, .unit = "ns", .base = 1000, .head = 2000});
  }

  static std::vector<std::string> names(const ReasonTable& table) {
    std::vector<std::string> list;
    list.reserve(table.rows.size());
    for (const auto& row : table.rows) {
      list.push_back(std::get<std::string>(row[1]));
    }
    return list;
  }

 private:
  std::mt19937_64 random_{1};
};

TEST_F(HostGrowth, NamesWhatGrewAndWhere) {
  const auto table =
      compare({{function, "sort", true, 0, 900, 900, {{"a to b", 800}, {"b to a", 100}}}},
              {{function, "sort", true, 0, 1500, 1500, {{"a to b", 800}, {"b to a", 700}}, {{"libm", 600}}},
               {call, "cudaMalloc", true, 300, 400, 400}});
  ASSERT_THAT(names(table), ElementsAre("sort", "cudaMalloc"));
  EXPECT_EQ(table.rows[0][2], ReasonValue("in libm"));
  EXPECT_EQ(table.rows[0][7], ReasonValue("b to a"));
  EXPECT_EQ(table.rows[1][4], ReasonValue(300.0));
}

TEST_F(HostGrowth, DoesNotBlameTheWaitForASlowerKernel) {
  EXPECT_THAT(
      compare({{call, "cudaDeviceSynchronize", true, 10, 5000, 100}, {call, "cudaEventQuery", true, 50, 500, 50}},
              {{call, "cudaDeviceSynchronize", true, 10, 6000, 100}, {call, "cudaEventQuery", true, 90, 900, 50}})
          .rows,
      IsEmpty());
}

TEST_F(HostGrowth, BlamesANewWaitAndNotTheWorkThatItLaysBare) {
  const auto table =
      compare({{function, "sort", true, 0, 1000, 0}},
              {{function, "sort", true, 0, 1000, 990}, {call, "cudaStreamSynchronize", true, 9, 5000, 10}});
  EXPECT_THAT(names(table), ElementsAre("cudaStreamSynchronize"));
  EXPECT_THAT(table.summary, HasSubstr("no longer hide"));
}

TEST_F(HostGrowth, LooksAtTheStartOnlyForAMetricThatCoversIt) {
  const std::vector<HostCost> head{{compilation, "", false, 1, 1000, 1000}};
  EXPECT_THAT(compare({}, head, "untraced/span").rows, IsEmpty());
  EXPECT_EQ(compare({}, head, "process/wall").rows.at(0)[0], ReasonValue("PTX compilation"));
}

TEST_F(HostGrowth, SaysWhenTimeMayHaveMovedOrIsCountedTwice) {
  EXPECT_THAT(compare({{function, "old", true, 0, 900, 900}}, {{function, "new", true, 0, 1900, 1900}}).summary,
              HasSubstr("most of all old"));
  const auto table =
      compare({}, {{function, "main", true, 0, 1000, 1000}, {other_thread, "work", true, 0, 4000, 4000}});
  EXPECT_THAT(names(table), ElementsAre("main", "work"));
  EXPECT_THAT(table.summary, testing::AllOf(HasSubstr("beside the rest"), testing::Not(HasSubstr("for 5."))));
}

TEST_F(HostGrowth, SeldomNamesAnythingInNoise) {
  std::vector<HostCost> costs;
  costs.reserve(20);
  for (int n = 0; n < 20; ++n) {
    costs.push_back({function, std::to_string(n), true, 0, 1000, 1000});
  }
  int wrong = 0;
  for (int trial = 0; trial < 100; ++trial) {
    wrong += compare(costs, costs, "gpu/span", 0.3).rows.empty() ? 0 : 1;
  }
  EXPECT_LE(wrong, 3);
}

}  // namespace
}  // namespace cubisect::explain
