#include "harness/stats/fusion.hpp"

#include <gtest/gtest.h>

namespace cubisect::stats {
namespace {

using Names = std::set<std::string>;

LaunchGroup launched(const std::string& name, BothSides time, BothSides launches = {10, 10}) {
  return {"kernel/" + name + "/", time, launches, {256 * launches.base, 256 * launches.head}};
}

Names fused_among(const std::vector<LaunchGroup>& kernels) { return fused_kernels({}, kernels); }

LaunchGroup slower_gemm() { return launched("gemm", {300, 330}); }
LaunchGroup gone_relu() { return launched("relu", {100, 0}, {10, 0}); }

TEST(Fusion, ExcusesAKernelThatTookOverLaunches) {
  EXPECT_EQ(fused_among({slower_gemm(), gone_relu()}), Names{"gemm"});
  EXPECT_EQ(fused_among({slower_gemm(), launched("relu", {100, 50}, {10, 5})}), Names{"gemm"});
  EXPECT_EQ(fused_among({launched("gemm", {300, 400}), gone_relu()}), Names{"gemm"});
  EXPECT_EQ(fused_among({slower_gemm(), launched("conv", {200, 220}), launched("relu", {100, 0}, {20, 0})}),
            (Names{"conv", "gemm"}));
}

TEST(Fusion, ExcusesAKernelThatHandedWorkOn) {
  EXPECT_EQ(fused_among({launched("gemm", {330, 300}), launched("relu", {0, 100}, {0, 10})}), Names{"gemm"});
}

TEST(Fusion, SetsLaunchesThatCameAgainstThoseThatWent) {
  const LaunchGroup gone_norm = launched("norm", {200, 0}, {10, 0});
  const LaunchGroup renamed = launched("layer_norm", {0, 201}, {0, 10});
  EXPECT_EQ(fused_among({slower_gemm(), gone_relu(), gone_norm, renamed}), Names{"gemm"});
  EXPECT_EQ(fused_among({slower_gemm(), gone_norm, renamed}), Names{});
  EXPECT_EQ(fused_among({slower_gemm(), gone_relu(), gone_norm, launched("both", {0, 290}, {0, 10})}), Names{});
}

TEST(Fusion, ExcusesNoMoreTimeThanWent) {
  EXPECT_EQ(fused_among({launched("gemm", {300, 420}), gone_relu()}), Names{});
  EXPECT_EQ(fused_among({slower_gemm(), launched("relu", {1000, 500}, {100, 99})}), Names{});
}

TEST(Fusion, IsNoOtherKindOfGain) {
  LaunchGroup batched = launched("relu", {100, 40}, {10, 5});
  batched.threads.head = batched.threads.base;
  EXPECT_EQ(fused_among({slower_gemm(), batched}), Names{});
  EXPECT_EQ(fused_among({slower_gemm(), launched("relu", {100, 40})}), Names{});
  EXPECT_EQ(fused_among({slower_gemm(), gone_relu(), launched("gelu", {0, 40}, {0, 10})}), Names{});
}

TEST(Fusion, NeedsCountsThatFit) {
  EXPECT_EQ(fused_among({slower_gemm(), launched("conv", {200, 220}), gone_relu()}), Names{});
  EXPECT_EQ(fused_among({slower_gemm(), launched("solve", {1000, 500}, {1000, 500})}), Names{});
}

}  // namespace
}  // namespace cubisect::stats
