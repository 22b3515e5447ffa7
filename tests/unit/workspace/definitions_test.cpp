#include "harness/workspace/definitions.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace cubisect::workspace {
namespace {

using testing::IsEmpty;
using testing::UnorderedElementsAre;

TEST(Definitions, SpellsASymbolWithItsNearestScope) {
  EXPECT_EQ(spelling_of("fit_v2"), "fit_v2");
  EXPECT_EQ(spelling_of("_Z3fit5Track"), "fit");
  EXPECT_EQ(spelling_of("_ZN2o23runEv"), "o2::run");
  EXPECT_EQ(spelling_of("_ZNK3fit6Solver4costEv"), "Solver::cost");
  EXPECT_EQ(spelling_of("_ZN3fit4nameB5cxx11Ev"), "fit::name");
}

TEST(Definitions, HasNoSpellingForWhatNoPlainDefinitionMakes) {
  for (const char* symbol : {"_init", "_ZN3fit6SolverC2Ev", "_ZN3fit6SolverclEv", "_Z3fitIfEvT_", "_ZNSt6vector4sizeEv",
                             "_Z26__device_stub__Z5scalePfPf", "_ZN3fit99cut", "_Z", ""}) {
    EXPECT_EQ(spelling_of(symbol), "") << symbol;
  }
}

TEST(Definitions, FindsThemInCAndCuda) {
  EXPECT_THAT(functions_defined_in("int\r\nfit(void (*done)(int), int n /* { */)\r\n{ return '\"'; }\n"
                                   "__global__ void __launch_bounds__(64) scale(float* x) { puts(\"\"); }"),
              UnorderedElementsAre("fit", "scale"));
}

TEST(Definitions, PutsThemInTheirScopes) {
  EXPECT_THAT(functions_defined_in("namespace o2::fit { auto run() noexcept -> int { return 1; } }\n"
                                   "int o2::Solver::cost() const { return 2; }"),
              UnorderedElementsAre("run", "fit::run", "Solver::cost"));
}

TEST(Definitions, PassesOverDeclarationsCallsCommentsAndLiterals) {
  EXPECT_THAT(functions_defined_in("int fit(int); int x = fit(1); // old() {\n/* older() { */ auto s = \"f() {\";"),
              IsEmpty());
}

}  // namespace
}  // namespace cubisect::workspace
