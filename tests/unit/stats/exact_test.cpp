#include "harness/stats/exact.hpp"

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "harness/stats/paired_test.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::stats {
namespace {

struct MadeUpKernel {
  std::string name = "k";
  double registers = 32;
  double warps = 64;
  double stack = 0;
  double instructions = 100;
};

probes::Metrics reading_of(const std::vector<MadeUpKernel>& kernels) {
  probes::Metrics metrics;
  for (const MadeUpKernel& kernel : kernels) {
    for (const auto& [leaf, value] :
         {std::pair("registers", kernel.registers), std::pair("warps", kernel.warps), std::pair("stack", kernel.stack),
          std::pair("instructions", kernel.instructions)}) {
      metrics[probes::code_metric("sm_90", kernel.name, leaf)] = {value, "", probes::Better::lower};
    }
  }
  return metrics;
}

Change exact_outcome(const std::vector<MadeUpKernel>& base, const std::vector<MadeUpKernel>& head,
                     std::vector<std::string> watch = {}) {
  PairedTest test({.criteria = {.watch = std::move(watch)}});
  while (const auto turn = test.next()) {
    test.record(reading_of(*turn == Turn::base ? base : head));
  }
  EXPECT_EQ(test.result().runs, 2);
  return test.result().outcome;
}

TEST(Exact, AnyChangeOfTheStackCounts) {
  EXPECT_EQ(exact_outcome({{}}, {{}}), Change::same);
  EXPECT_EQ(exact_outcome({{}}, {{.stack = 8}}), Change::slower);
  EXPECT_EQ(exact_outcome({{.stack = 4000}}, {{.stack = 4008}}), Change::slower);
  EXPECT_EQ(exact_outcome({{.stack = 8}}, {{}}), Change::faster);
}

TEST(Exact, RegistersCountWhereFewerWarpsFitOrByName) {
  EXPECT_EQ(exact_outcome({{.registers = 20}}, {{}}), Change::same);
  EXPECT_EQ(exact_outcome({{.registers = 20}}, {{}}, {"code/*/*/registers"}), Change::slower);
  EXPECT_EQ(exact_outcome({{.registers = 128, .warps = 16}}, {{.registers = 129, .warps = 8}}), Change::slower);
  EXPECT_EQ(exact_outcome({{.registers = 20, .warps = 32}}, {{}}), Change::same);
}

TEST(Exact, InstructionsGoByTheThreshold) {
  EXPECT_EQ(exact_outcome({{}}, {{.instructions = 200}}), Change::same);
  EXPECT_EQ(exact_outcome({{}}, {{.instructions = 101}}, {"code/*/*/instructions"}), Change::same);
  EXPECT_EQ(exact_outcome({{}}, {{.instructions = 102}}, {"code/*/*/instructions"}), Change::slower);
}

TEST(Exact, GrowthDoesNotHideBehindANewName) {
  EXPECT_EQ(exact_outcome({{"old"}}, {{.name = "new", .stack = 8, .instructions = 120}}), Change::slower);
  EXPECT_EQ(exact_outcome({{"k"}}, {{"k"}, {.name = "more", .stack = 8}}), Change::same);
  using Names = std::map<std::string, std::string>;
  EXPECT_EQ(renamed_in_code(reading_of({{"k<1>"}, {"k<2>"}}), reading_of({{"k<2, int>"}, {"k<1, int>"}, {"other"}})),
            (Names{{"k<1>", "k<1, int>"}, {"k<2>", "k<2, int>"}}));
  EXPECT_EQ(renamed_in_code(reading_of({{"k"}}), reading_of({{.name = "k(float*)", .instructions = 30}, {"k(int*)"}})),
            (Names{{"k", "k(int*)"}}));
}

}  // namespace
}  // namespace cubisect::stats
