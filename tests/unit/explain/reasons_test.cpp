#include "harness/explain/reasons.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace cubisect::explain {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> in_words(const std::vector<Reason>& reasons) {
  const auto text = [](const ReasonValue& value) {
    return std::visit([](const auto& one) { return fmt::to_string(one); }, value);
  };
  std::vector<std::string> words;
  words.reserve(reasons.size());
  for (const Reason& reason : reasons) {
    words.push_back(fmt::format("{}: {} > {}", name_of(reason.kind), text(reason.before), text(reason.after)));
  }
  return words;
}

/// A run for each count of launches.
std::vector<probes::Profile> runs_of(const std::vector<double>& launches, std::uint32_t registers = 32,
                                     const std::string& code = "") {
  std::vector<probes::Profile> runs;
  runs.reserve(launches.size());
  for (const double count : launches) {
    runs.push_back({.metrics = {{"kernel/fit/launches", {count, probes::unit::count}}},
                    .kernels = {{.name = "fit", .full_name = "fit<1>", .registers = registers, .code_hash = code}}});
  }
  return runs;
}

std::vector<std::string> why(const std::vector<probes::Profile>& before, const std::vector<probes::Profile>& after) {
  return in_words(run_reasons("kernel/fit/time", before, after));
}

TEST(RunReasons, NoSingleRunMakesOrHidesOne) {
  for (std::size_t odd = 0; odd < 4; ++odd) {
    std::vector<double> steady(4, 10);
    std::vector<double> more(4, 15);
    steady[odd] = 15;
    more[odd] = 10;
    EXPECT_THAT(why(runs_of({10, 10, 10, 10}), runs_of(steady)), IsEmpty());
    EXPECT_THAT(why(runs_of({10, 10, 10, 10}), runs_of(more)), ElementsAre("launches: 10 > 15"));
  }
}

TEST(RunReasons, ACountThatScattersMustMoveBeyondThat) {
  EXPECT_THAT(why(runs_of({100, 104, 97, 102, 99}), runs_of({103, 98, 105, 101, 104})), IsEmpty());
  EXPECT_THAT(why(runs_of({100, 104, 97, 102, 99}), runs_of({153, 148, 155, 151, 154})),
              ElementsAre("launches: 100 > 153"));
}

TEST(RunReasons, TellTheSameCodeFromChangedCode) {
  EXPECT_THAT(why(runs_of({1, 1, 1}, 32, "a"), runs_of({1, 1, 1}, 96, "b")),
              ElementsAre("registers: 32 > 96", "machine_code: a > b"));
  EXPECT_THAT(why(runs_of({1, 1, 1}, 32, "a"), runs_of({1, 1, 1}, 32, "a")), ElementsAre("same_machine_code: a > a"));
}

std::vector<std::string> flags_between(const flags::Arguments& before, const flags::Arguments& after) {
  return in_words(
      flag_reasons({.benchmark = {.step = {.command = before}}}, {.benchmark = {.step = {.command = after}}}));
}

TEST(FlagReasons, KeepOrderAndNumber) {
  EXPECT_THAT(flags_between({"run", "-O2"}, {"run", "-O2"}), IsEmpty());
  EXPECT_THAT(flags_between({"cc", "-O2", "a.c"}, {"cc", "-O3", "a.c"}), ElementsAre("flags: -O2 > -O3"));
  EXPECT_THAT(flags_between({"run", "--threads", "4", "--blocks", "8"}, {"run", "--threads", "8", "--blocks", "4"}),
              ElementsAre("flags: --threads 4 --blocks 8 > --threads 8 --blocks 4"));
  EXPECT_THAT(flags_between({"run", "-v"}, {"run", "-v", "-v"}), ElementsAre("flags:  > -v"));
  EXPECT_THAT(flags_between({"cc", "-O0", "-O3"}, {"cc", "-O3", "-O0"}), ElementsAre("flags: -O0 > -O0"));
}

TEST(FlagReasons, SeeAFlagThatOneStepGainsAndAnotherHad) {
  const flags::Plan before{
      .build = {{.name = "host", .command = {"cc", "-g"}}, {.name = "device", .command = {"nvcc"}}}};
  flags::Plan after = before;
  after.build.back().command.emplace_back("-g");
  EXPECT_THAT(in_words(flag_reasons(before, after)), ElementsAre("flags:  > -g"));
}

}  // namespace
}  // namespace cubisect::explain
