#include "probes/trace/resources.hpp"

#include <gmock/gmock.h>

#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "harness/base/error.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::probes {
namespace {

TEST(WarpsThatFit, FollowRegistersBlocksAndTheArchitecture) {
  const auto warps = [](const char* arch, std::uint32_t registers, std::uint64_t threads = 0) {
    return warps_that_fit({.arch = arch, .registers = registers, .most_threads = threads});
  };
  EXPECT_EQ(warps("sm_90", 32), 64);
  EXPECT_EQ(warps("sm_90", 33), 48);
  EXPECT_EQ(warps("sm_90a", 64), 32);
  EXPECT_EQ(warps("sm_90", 65), 24);
  EXPECT_EQ(warps("sm_90", 80), 24);
  EXPECT_EQ(warps("sm_90", 72, 128), 28);
  EXPECT_EQ(warps("sm_90", 255), 8);
  EXPECT_EQ(warps("sm_90", 64, 32), 32);
  EXPECT_EQ(warps("sm_86", 40), warps("sm_86", 8));
  EXPECT_EQ(warps("sm_75", 64), warps("sm_75", 8));
}

TEST(CodeProfile, GivesEachKernelANameOfItsOwn) {
  std::vector<KernelResources> kernels;
  for (const char* symbol : {"_Z4onlyPf", "_Z4tileILi4EEvPf", "_Z4tileILi8EEvPf", "_Z4overPf", "_Z4overPi",
                             "_ZN1a4sameEv", "_ZN1b4sameEv", "_Z4twinv", "_Z4twinv", "plain"}) {
    kernels.push_back({.arch = "sm_90", .symbol = symbol, .registers = static_cast<std::uint32_t>(kernels.size())});
  }
  kernels.push_back({.arch = "sm_90", .symbol = "plain", .is_linked = false});
  const Metrics metrics = code_profile(kernels).metrics;
  std::set<std::string> names;
  for (const auto& entry : metrics) {
    if (entry.first.ends_with("/registers")) {
      names.emplace(segments(entry.first).at(2));
    }
  }
  EXPECT_THAT(names, testing::UnorderedElementsAre("only", "tile<4>", "tile<8>", "over(float%2A)", "over(int%2A)",
                                                   "a::same()", "b::same()", "twin", "twin#2", "plain"));
  EXPECT_EQ(metrics.at("code/sm_90/twin/registers").value, 8);
}

TEST(ReadResources, RefusesWhatIsNoCubin) {
  EXPECT_THROW(std::ignore = read_resources("text", "sm_90"), Error);
  EXPECT_THROW(std::ignore = read_resources("\177ELF, cut short", "sm_90"), Error);
}

}  // namespace
}  // namespace cubisect::probes
