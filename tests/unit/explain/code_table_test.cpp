#include "harness/explain/code_table.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace cubisect::explain {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Repeated {
  int line;
  int count;
  std::string text;
  std::string file = "k.cu";
};

/// Adds an instance that was launched for so long.
ListedSide with(ListedSide side, const std::string& instance, const std::vector<Repeated>& code, std::uint64_t time = 1,
                const std::string& parameters = "()") {
  ListedKernel kernel{.full_name = instance + parameters, .instance = instance, .functions = {{.symbol = "k"}}};
  for (const auto& [line, count, text, file] : code) {
    auto& instructions = kernel.functions[0].instructions;
    instructions.insert(instructions.end(), count, {.text = text, .line = {file, line}});
    kernel.code_hash += std::to_string(count) + text;
  }
  side.seen.push_back({.full_name = kernel.full_name, .time_ns = time, .code_hash = kernel.code_hash});
  side.listing.kernels.push_back(kernel);
  side.listing.architecture = "sm_90";
  return side;
}

ListedSide side_of(const std::vector<Repeated>& code) { return with({}, "k", code); }

Hunk rewrite(int line) { return {.file = "k.cu", .start = line, .lines = 1, .old_start = line, .old_lines = 1}; }

std::vector<std::string> rows_of(const ReasonTable& table) {
  std::vector<std::string> rows;
  for (const auto& row : table.rows) {
    std::string text;
    for (const ReasonValue& value : row) {
      const auto* number = std::get_if<double>(&value);
      text += (number != nullptr ? std::to_string(static_cast<int>(*number)) : std::get<std::string>(value)) + "|";
    }
    rows.push_back(text);
  }
  return rows;
}

TEST(CodeTable, TheWeightiestComesFirstOnTheLineThatTheDiffLeadsTo) {
  const ListedSide base = side_of({{5, 3, "LDG.E R0, [R2.64]"}, {9, 4, "LDG.E R0, [R2.64]"}, {9, 100, "IMAD R0"}});
  const ListedSide head = side_of({{15, 4, "@P0 LDG.E R0, [R2.64]"},
                                   {19, 4, "LDG.E R0, [R2.64]"},
                                   {19, 104, "IMAD R0"},
                                   {3, 1, "CALL.REL.NOINC `($__internal_0_$__cuda_sm20_rem_s64)"}});
  const ReasonTable table = code_table(base, head, {{.file = "k.cu", .start = 1, .lines = 10}}, "");
  EXPECT_THAT(rows_of(table),
              ElementsAre("64-bit integer remainders|0|1|1|k.cu|3|", "32-bit global loads|7|8|1|k.cu|15|"));
  EXPECT_EQ(table.summary, "For sm_90, k went from 107 to 113 instructions.");
}

TEST(CodeTable, WhatOnlyMovesBetweenLinesIsNoChange) {
  const ReasonTable table =
      code_table(side_of({{5, 3, "DFMA"}, {6, 1, "DFMA"}}), side_of({{5, 1, "DFMA"}, {6, 3, "DFMA"}}), {}, "");
  EXPECT_THAT(table.rows, IsEmpty());
  EXPECT_THAT(table.summary, HasSubstr("about as many of each class"));
}

TEST(CodeTable, TheCommitsOwnLineIsBlamedBeforeOneThatTheCompilerShiftedTo) {
  const ListedSide head = side_of({{6, 9, "DFMA"}, {7, 2, "DFMA"}});
  EXPECT_THAT(rows_of(code_table(side_of({{5, 9, "DFMA"}}), head, {rewrite(7)}, "")),
              ElementsAre("FP64 operations|9|11|2|k.cu|7|"));
}

TEST(CodeTable, AFunctionThatMovedToAnotherFileIsNotBlamed) {
  const std::vector<Hunk> hunks{{.file = "k.cu", .start = 4, .old_start = 5, .old_lines = 1},
                                {.file = "new.cuh", .start = 1, .lines = 9}};
  const ListedSide head = side_of({{2, 9, "DFMA", "new.cuh"}, {19, 2, "DFMA"}});
  EXPECT_THAT(rows_of(code_table(side_of({{5, 9, "DFMA"}}), head, hunks, "")),
              ElementsAre("FP64 operations|9|11|2|k.cu|19|"));
}

TEST(CodeTable, AWideLoadThatWasSplitShowsBothWidths) {
  EXPECT_THAT(rows_of(code_table(side_of({{5, 1, "LDG.E.128.CONSTANT"}}), side_of({{5, 4, "LDG.E.LTC128B"}}),
                                 {rewrite(5)}, "")),
              ElementsAre("32-bit global loads|0|4|4|k.cu|5|", "128-bit global loads|1|0|-1|k.cu|5|"));
}

TEST(CodeTable, TheInstanceIsTheOneWhoseTimeRoseMostEvenWithNewParameters) {
  const ListedSide base = with(with({}, "k<1>", {{1, 1, "LDS"}}, 900), "k<2>", {{1, 2, "LDS"}}, 100);
  const ListedSide head = with(with({}, "k<1>", {{1, 50, "LDS"}}, 910, "(int)"), "k<2>", {{1, 3, "LDS"}}, 200, "(int)");
  EXPECT_EQ(code_table(base, head, {}, "kernel/k/time").summary, "For sm_90, k<2> went from 2 to 3 instructions.");
  EXPECT_THAT(code_table(base, head, {}, "code/sm_90/k<1>/stack").summary, HasSubstr("k<1> went from 1 to 50"));
}

TEST(CodeTable, AnInstanceThatIsLaunchedInPlaceOfAnotherIsComparedWithThat) {
  const ListedSide base = with(with({}, "k<1>", {{1, 1, "LDS"}}, 100), "k<2>", {{1, 2, "LDS"}}, 0);
  const ListedSide head = with(with({}, "k<1>", {{1, 1, "LDS"}}, 0), "k<2>", {{1, 2, "LDS"}}, 200);
  EXPECT_THAT(code_table(base, head, {}, "").summary, HasSubstr("k<2>, in place of k<1>, went from 1 to 2"));
}

TEST(CodeTable, ItSaysWhenTheListingIsNotOfTheCodeThatRan) {
  const ListedSide base = side_of({{1, 1, "LDS"}});
  ListedSide head = base;
  EXPECT_EQ(code_table(base, head, {}, "").summary, "For sm_90, k has the same machine code as before.");
  head.seen[0].code_hash = "other";
  EXPECT_THAT(code_table(base, head, {}, "").summary, HasSubstr("newer commit gave other code than was measured"));
  head.seen[0].code_hash.clear();
  EXPECT_THAT(code_table(base, head, {}, "").summary, HasSubstr("could not be checked"));
  EXPECT_THAT(code_table(base, {}, {}, "").summary, IsEmpty());
}

}  // namespace
}  // namespace cubisect::explain
