#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "harness/explain/stall_table.hpp"

namespace cubisect::explain {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

/// An instruction, with the samples that were found at it. Line 0 is none.
struct Sampled {
  int line;
  std::string text;
  std::uint8_t signals = 0;
  std::uint8_t awaits = 0;
  std::map<std::string, std::uint64_t> stalls;
};

/// A kernel `k`, and perhaps a routine that follows it in its section.
struct SampledKernel {
  explicit SampledKernel(const std::vector<Sampled>& own, const std::string& routine = "",
                         const std::vector<Sampled>& its = {}) {
    std::uint32_t offset = 0;
    for (const auto& [symbol, code] : {std::pair(std::string("k"), own), std::pair(routine, its)}) {
      Function& function = listing.kernels[0].functions.emplace_back(Function{symbol, "k", {}});
      for (const auto& [line, text, signals, awaits, stalls] : code) {
        function.instructions.push_back({offset, text, {line == 0 ? "" : "k.cu", line}, awaits, signals});
        for (const auto& [stall, count] : stalls) {
          samples.functions[0].samples.push_back({offset, stall, count});
          samples.taken += count;
        }
        offset += 16;
      }
    }
  }

  [[nodiscard]] SampledCode code() const { return {listing, samples}; }

  [[nodiscard]] std::map<int, long> charged(const std::string& stall) const {
    std::map<int, long> lines;
    for (const auto& [line, causes] : charge_samples(listing.kernels[0], samples)) {
      for (const auto& [cause, count] : causes) {
        if (cause.stall == stall && count >= 0.5) {
          lines[line.line] += std::lround(count);
        }
      }
    }
    return lines;
  }

  Listing listing{.kernels = {{.symbol = "k", .instance = "k", .code_hash = "1"}}};
  probes::PcSamples samples{.functions = {{.symbol = "k", .code_hash = "1"}}};
};

/// Lines that only issue, so often each.
SampledKernel issuing(const std::map<int, std::uint64_t>& counts) {
  std::vector<Sampled> code;
  code.reserve(counts.size());
  for (const auto& [line, count] : counts) {
    code.push_back({line, "FADD R0, R0, R1", 0, 0, {{"selected", count}}});
  }
  return SampledKernel(code);
}

std::vector<std::pair<int, long>> lines_and_shares(const ReasonTable& table) {
  std::vector<std::pair<int, long>> rows;
  rows.reserve(table.rows.size());
  for (const auto& row : table.rows) {
    rows.emplace_back(std::get<double>(row[1]), std::lround(std::get<double>(row[2])));
  }
  return rows;
}

TEST(Stalls, AWaitGoesToItsLoadAndNotToOneThatWasAlreadyAwaited) {
  const SampledKernel kernel({{1, "LDG.E R0, [R2.64]", 1},
                              {2, "FADD R0, R0, R0", 0, 1},
                              {3, "LDG.E R1, [R2.64]", 1},
                              {4, "LDG.E R5, [R2.64]", 2},
                              {5, "LDS R6, [R4]", 4},
                              {6, "FADD R0, R1, R6", 0, 5, {{"long_scoreboard", 90}, {"short_scoreboard", 10}}}});
  EXPECT_THAT(kernel.charged("long_scoreboard"), ElementsAre(Pair(3, 90)));
  EXPECT_THAT(kernel.charged("short_scoreboard"), ElementsAre(Pair(5, 10)));
}

TEST(Stalls, AWaitIsSharedByTheLoadsOfBothBranchesAsOftenAsEachRuns) {
  const SampledKernel kernel({{1, "@P0 BRA 0x30"},
                              {2, "LDG.E R0, [R2.64]", 1, 0, {{"selected", 30}}},
                              {2, "BRA 0x40", 0, 0, {{"selected", 30}}},
                              {3, "LDG.E R0, [R4.64]", 1, 0, {{"selected", 10}}},
                              {4, "FADD R0, R0, R0", 0, 1, {{"long_scoreboard", 100}}}});
  EXPECT_THAT(kernel.charged("long_scoreboard"), ElementsAre(Pair(2, 75), Pair(3, 25)));
}

TEST(Stalls, AWaitIsFollowedRoundALoopButNotThroughAJump) {
  const SampledKernel kernel({{1, "@P0 BRA 0x30"},
                              {2, "LDG.E R0, [R2.64]", 1, 0, {{"selected", 10}}},
                              {2, "BRA 0x60"},
                              {3, "FADD R1, R0, R1", 0, 1, {{"long_scoreboard", 100}}},
                              {4, "LDG.E R0, [R4.64]", 1, 0, {{"selected", 10}}},
                              {5, "@P1 BRA 0x30"},
                              {6, "EXIT"}});
  EXPECT_THAT(kernel.charged("long_scoreboard"), ElementsAre(Pair(4, 100)));
}

TEST(Stalls, ABarrierAndAStoreAreChargedForWhatIsFoundAfterThem) {
  const SampledKernel kernel({{1, "BAR.SYNC 0x0"},
                              {2, "BAR.SYNC 0x0"},
                              {3, "STG.E [R2.64], R0", 0, 0, {{"barrier", 70}}},
                              {4, "EXIT", 0, 0, {{"drain", 30}}}});
  EXPECT_THAT(kernel.charged("barrier"), ElementsAre(Pair(2, 70)));
  EXPECT_THAT(kernel.charged("drain"), ElementsAre(Pair(3, 30)));
}

TEST(Stalls, ABusyPipeGoesToAllThatUseIt) {
  const SampledKernel kernel({{1, "DADD R0, R0, R2", 0, 0, {{"math_pipe_throttle", 90}, {"selected", 5}}},
                              {2, "DFMA R0, R0, R2, R4"},
                              {2, "DMUL R0, R0, R2"},
                              {3, "IADD3 R6, R6, 0x1, RZ"}});
  EXPECT_THAT(kernel.charged("math_pipe_throttle"), ElementsAre(Pair(1, 30), Pair(2, 60)));
}

TEST(Stalls, AFullQueueGoesToSharedMemoryOnlyWhereThatIsHeldUpToo) {
  const auto charged = [](std::uint64_t at_the_store) {
    return SampledKernel({{1, "LDG.E R0, [R2.64]", 0, 0, {{"mio_throttle", 100 - at_the_store}}},
                          {2, "STS [R4], R0", 0, 0, {{"mio_throttle", at_the_store}}}})
        .charged("mio_throttle");
  };
  EXPECT_THAT(charged(40), ElementsAre(Pair(2, 100)));
  EXPECT_THAT(charged(5), ElementsAre(Pair(1, 95), Pair(2, 5)));
}

TEST(Stalls, ARoutineWithoutLinesGoesToTheCallsThatRun) {
  const std::string routine = "$__internal_0_$__cuda_sm20_rem_s64";
  const std::string call = "CALL.REL.NOINC `(" + routine + ")";
  const SampledKernel kernel({{1, "@P0 BRA 0x20"}, {2, call}, {3, call, 0, 0, {{"selected", 5}}}, {4, "EXIT"}}, routine,
                             {{0, "IMAD R0, R0, R1, RZ", 0, 0, {{"wait", 100}}}, {0, "RET.REL.NODEC R8 `(k)"}});
  EXPECT_THAT(kernel.charged("wait"), ElementsAre(Pair(3, 100)));
  EXPECT_EQ(std::get<std::string>(hottest_lines(kernel.code()).rows.at(0).at(4)), "a division or remainder");
}

TEST(Stalls, LinesAreMatchedAcrossTheDiffAndScaledToTheMeasuredTimes) {
  const std::vector<Hunk> two_more{{.file = "k.cu", .start = 1, .lines = 2, .old_start = 0, .old_lines = 0}};
  const auto base = issuing({{1, 80'000}, {3, 20'000}});
  const auto head = issuing({{2, 1'000}, {3, 8'000}, {5, 6'000}});  // From a tenth of the launches.
  EXPECT_THAT(lines_and_shares(slower_lines(base.code(), head.code(), 1.5, two_more)),
              ElementsAre(Pair(5, 80), Pair(2, 20)));
}

TEST(Stalls, ALineThatIsOnlyMovedCommentedOrWrappedHasNotGrown) {
  const auto lines = [](const std::string& text, int count, const std::map<int, std::uint64_t>& counts) {
    const std::vector<Hunk> rewritten{{.file = "k.cu",
                                       .start = 1,
                                       .lines = count,
                                       .old_start = 1,
                                       .old_lines = 2,
                                       .removed = "x = a + b;\ny = c + d + e;\n",
                                       .added = text}};
    return lines_and_shares(
        slower_lines(issuing({{1, 10'000}, {2, 90'000}}).code(), issuing(counts).code(), 1.1, rewritten));
  };
  EXPECT_THAT(lines("// x\n  x = a + b;\r\n  y = c + d + e;  // a b x\n", 3, {{2, 20'000}, {3, 90'000}}),
              ElementsAre(Pair(2, 100)));
  EXPECT_THAT(lines("y = c + d + e;\nx = a + b;\n", 2, {{1, 90'000}, {2, 20'000}}), ElementsAre(Pair(2, 100)));
  EXPECT_THAT(lines("x = a + b;\ny = c +\nd + e;\n", 3, {{1, 20'000}, {2, 40'000}, {3, 50'000}}),
              ElementsAre(Pair(1, 100)));
}

TEST(Stalls, SharesStayWithinTheSlowdownWhereOtherLinesWaitLess) {
  const auto base = issuing({{1, 100'000}});
  const auto head = issuing({{1, 80'000}, {2, 22'500}, {3, 7'500}});
  EXPECT_THAT(lines_and_shares(slower_lines(base.code(), head.code(), 1.1, {})), ElementsAre(Pair(2, 75), Pair(3, 25)));
}

TEST(Stalls, NoLineIsNamedOnTooFewSamplesOrOnOtherCode) {
  const auto base = issuing({{1, 50}, {2, 50}});
  auto head = issuing({{1, 50}, {2, 70}});
  const ReasonTable few = slower_lines(base.code(), head.code(), 1.2, {});
  EXPECT_THAT(few.rows, IsEmpty());
  EXPECT_THAT(few.summary, HasSubstr("No line stands out"));
  head.samples.functions[0].code_hash = "2";
  EXPECT_THAT(slower_lines(base.code(), head.code(), 1.2, {}).summary, HasSubstr("is not the code that has the lines"));
}

TEST(Stalls, MoreLaunchesAreNoFaultOfALine) {
  const auto slowdown = [](double total, double each, bool fixed_time) {
    return kernel_slowdown({.metrics = {{.metric = "kernel/k/time", .ratio = total},
                                        {.metric = "kernel/k/time_per_launch", .ratio = each}},
                            .fixed_time = fixed_time},
                           {"k"});
  };
  EXPECT_EQ(slowdown(2, 1, false), std::nullopt);
  EXPECT_EQ(slowdown(1.2, 2.4, false), 1.2);
  EXPECT_EQ(slowdown(1, 1.3, true), 1.3);
}

}  // namespace
}  // namespace cubisect::explain
