#include "harness/inspect/disassembly.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/explain/instruction_classes.hpp"
#include "harness/inspect/division_lines.hpp"
#include "harness/process/files.hpp"

namespace cubisect::inspect {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

Disassembly disassembled(const std::string& text) {
  return parse_disassembly(text, [](const std::string& path) {
    constexpr std::string_view root = "/slot/source/";
    return path.starts_with(root) ? path.substr(root.size()) : "";
  });
}

TEST(Disassembly, HasTheNamesOfFilesThatAreNotAscii) {
  const auto file_of = [](const std::string& printed) {
    return disassembled(".section .text.k,\"ax\"\n//## File \"/slot/source/" + printed +
                        "\", line 1\n/*0000*/ EXIT ;\n")
        .functions.at(0)
        .instructions.at(0)
        .line.file;
  };
  EXPECT_EQ(file_of(R"(gr\303\266\303/237e.cu)"), "größe.cu");
  EXPECT_EQ(file_of(R"(Gr\303\266\303\237e/237.cu)"), "Größe/237.cu");
}

/// Of fixtures/listings/mixed.cu.
class RecordedListing : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    disassembly_ = disassembled(process::read_file("fixtures/listings/" + GetParam() + ".txt"));
    std::vector<std::string> sections;
    std::ranges::transform(disassembly_.functions, std::back_inserter(sections), &Function::section);
    kernel_.functions = functions_of(disassembly_, "mixed", sections);
    ASSERT_EQ(kernel_.functions.size(), 5);
  }

  Disassembly disassembly_;
  ListedKernel kernel_;
};

INSTANTIATE_TEST_SUITE_P(Architectures, RecordedListing, testing::Values("sm_80", "sm_90_rdc", "sm_120"));

TEST_P(RecordedListing, HasEveryInstructionButThePadding) {
  EXPECT_TRUE(GetParam().starts_with(disassembly_.architecture) && !disassembly_.architecture.empty());
  const Function& own = kernel_.functions.front();
  EXPECT_EQ(own.symbol, "mixed");
  EXPECT_EQ(own.instructions.back().text, "EXIT");
  EXPECT_EQ(own.instructions.back().offset, 16 * (own.instructions.size() - 1));
  for (const Function& function : kernel_.functions) {
    EXPECT_EQ(kernel_.find(function.symbol, 16), &function.instructions.at(1));
    for (const Instruction& instruction : function.instructions) {
      EXPECT_TRUE(instruction.opcode() != "BRA" || instruction.text.find(" 0x") != std::string::npos);
    }
  }
  EXPECT_EQ(kernel_.find("mixed", 1 << 20), nullptr);
}

TEST_P(RecordedListing, ARoutineStandsOnTheLineThatCallsIt) {
  const auto routine = std::ranges::find_if(
      kernel_.functions, [](const Function& function) { return function.symbol.ends_with("sqrt_rn_f32_slowpath"); });
  ASSERT_NE(routine, kernel_.functions.end());
  EXPECT_EQ(routine->instructions.back().line, (SourceLine{"root.cuh", 2}));
}

TEST_P(RecordedListing, ASlowOperationCountsOnceOnTheUsersOwnLine) {
  std::vector<std::string> found;
  for (const auto& [line, counts] : explain::count_by_line(kernel_)) {
    for (const auto& [kind, count] : counts) {
      if (!kind.is_plain()) {
        found.push_back(line.file + ":" + std::to_string(line.line) + " " + std::to_string(count) + " " + kind.name);
      }
    }
  }
  EXPECT_THAT(found, UnorderedElementsAre("root.cuh:2 1 FP32 square roots", "mixed.cu:2 1 32-bit integer divisions",
                                          "mixed.cu:4 1 32-bit global loads", "mixed.cu:4 1 32-bit global stores",
                                          "mixed.cu:5 2 64-bit global loads", "mixed.cu:5 1 64-bit global stores",
                                          "mixed.cu:5 1 FP64 divisions", "mixed.cu:6 2 64-bit global loads",
                                          "mixed.cu:6 1 64-bit global stores", "mixed.cu:6 1 64-bit integer remainders",
                                          "mixed.cu:7 1 barriers", "mixed.cu:8 1 128-bit global loads",
                                          "mixed.cu:8 1 128-bit global stores", "mixed.cu:9 2 32-bit global loads",
                                          "mixed.cu:9 1 calls", "mixed.cu:9 1 global atomics"));
}

TEST_P(RecordedListing, AWideDivisionGoesWholeToItsTrueLineOrToNone) {
  const auto classes_on = [&](const SourceLine& line, const std::vector<int>& true_lines) {
    ListedKernel unsplit{.functions = {{}}};
    for (const int number : true_lines) {
      unsplit.functions[0].instructions.push_back({0, "CALL.ABS `(__cuda_sm20_rem_s64)", {"mixed.cu", number}});
    }
    ListedKernel placed = kernel_;
    place_wide_divisions(placed, unsplit);
    std::vector<std::string> names;
    const auto lines = explain::count_by_line(placed);
    for (const auto& [kind, count] : lines.at(line)) {
      names.insert(names.end(), kind.is_plain() ? 0 : 1, kind.name);
    }
    return names;
  };
  EXPECT_THAT(classes_on({"mixed.cu", 20}, {20}), ElementsAre("64-bit integer remainders"));
  EXPECT_THAT(classes_on({"mixed.cu", 6}, {20}), ElementsAre("64-bit global loads", "64-bit global stores"));
  EXPECT_THAT(classes_on({"mixed.cu", 20}, {20, 20}), ElementsAre("64-bit integer remainders"));
  EXPECT_THAT(classes_on({"mixed.cu", 6}, {6, 20}), testing::Contains("64-bit integer remainders"));
  EXPECT_THAT(classes_on({}, {20, 21}), ElementsAre("64-bit integer remainders"));
}

TEST(Disassembly, CodeOfOthersHasNoLineAndACutLineIsLeftOut) {
  const Disassembly read = disassembled(R"(
	.section	.text.k,"ax",@progbits
	//## File "/slot/source/a, b.cu", line 3
 /*0000*/ STL [R1], R0   (*"SpillRefill"*);
	//## File "/cuda/include/cub.cuh", line 9
 /*0010*/ EXIT ;
 /*0020*/ EXIT ;)");
  EXPECT_THAT(read.functions.at(0).instructions,
              ElementsAre(Instruction{0, "STL [R1], R0", {"a, b.cu", 3}}, Instruction{16, "EXIT", {}}));
}

TEST(Disassembly, OffsetsThatFallAreRefused) {
  EXPECT_THROW(disassembled(".section .text.k,\n/*0010*/ EXIT ;\n/*0000*/ EXIT ;\n"), Error);
}

}  // namespace
}  // namespace cubisect::inspect
