#include "harness/inspect/nvcc_command.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <iterator>
#include <sstream>
#include <string>

namespace cubisect::inspect {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<NvccCommand> parse(const std::string& command) {
  std::istringstream words(command);
  return parse_nvcc("/slot/build", {std::istream_iterator<std::string>(words), {}});
}

TEST(NvccCommand, KeepsOnlyWhatBearsOnTheCode) {
  const auto commands = parse(
      "ccache /cuda/nvcc -DA=1 --generate-code=arch=compute_80,code=[sm_80] -gencode arch=compute_90a,code=sm_90a "
      "-include pre.cu -Xcompiler=-fPIC -MD -MT a.o -MF a.d -x cu -rdc=true -c ../source/a.cpp -o a.o");
  ASSERT_EQ(commands.size(), 1);
  const NvccCommand& command = commands.front();
  EXPECT_THAT(command.words,
              ElementsAre("/cuda/nvcc", "-DA=1", "-include", "pre.cu", "-Xcompiler", "-fPIC", "-x", "cu"));
  EXPECT_EQ(command.source_path(), "/slot/source/a.cpp");
  EXPECT_EQ(command.output_path(), "/slot/build/a.o");
  EXPECT_TRUE(command.is_relocatable);
  EXPECT_THAT(command.architecture_for("89"), ElementsAre("-arch=sm_80"));
  EXPECT_THAT(command.architecture_for(""), ElementsAre("-arch=sm_90a"));
}

TEST(NvccCommand, TakesEachFileOfAWholeProgramApart) {
  const auto commands = parse("nvcc -arch=native a.cu host.cpp b.cu c.o -lm -o app");
  ASSERT_EQ(commands.size(), 2);
  EXPECT_EQ(commands.back().source, "b.cu");
  EXPECT_THAT(commands.back().words, ElementsAre("nvcc", "-lm"));
  EXPECT_THAT(commands.back().architecture_for("90"), ElementsAre("-arch=sm_90"));
  EXPECT_THAT(commands.back().architecture_for(""), IsEmpty());
}

TEST(NvccCommand, IsNoneWhereNoCudaIsCompiled) {
  for (const char* command : {"g++ -c a.cu", "nvcc -M a.cu", "nvcc a.o -o app", "nvcc -c a.cpp", "nvcc -o"}) {
    EXPECT_THAT(parse(command), IsEmpty()) << command;
  }
}

TEST(NvccCommand, MovesWithItsSlotButForDefines) {
  const NvccCommand moved =
      parse("nvcc -I/slot/source -DDATA=/slot/source /slot/source/a.cu").at(0).moved("/slot", "/copy");
  EXPECT_THAT(moved.words, ElementsAre("nvcc", "-I/copy/source", "-DDATA=/slot/source"));
  EXPECT_EQ(moved.source_path(), "/copy/source/a.cu");
  EXPECT_EQ(moved.output_path(), "/copy/build/a.o");
}

TEST(CommandLog, GivesTheLastWholeCompileOfEachFile) {
  std::string log = "/slot|nvcc|-O2|a.cu|\x1e|/slot|nvcc|-O3||a.cu|\x1e|/slot|nvcc|b.cu|";
  std::ranges::replace(log, '|', '\0');
  const auto commands = parse_command_log(log);
  ASSERT_EQ(commands.size(), 1);
  EXPECT_THAT(commands.front().words, ElementsAre("nvcc", "-O3", ""));
}

}  // namespace
}  // namespace cubisect::inspect
