#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/model/source_line.hpp"

namespace cubisect {

struct Instruction {
  std::uint32_t offset = 0;  ///< In its function's code.
  std::string text;
  SourceLine place;  ///< The innermost frame that lies in the commit's files.

  bool operator==(const Instruction&) const = default;
};

struct FunctionListing {
  std::string symbol;
  std::vector<Instruction> instructions;

  bool operator==(const FunctionListing&) const = default;
};

/// A kernel's machine code, with the lines that it came from.
struct Listing {
  std::vector<FunctionListing> functions;

  bool operator==(const Listing&) const = default;
};

}  // namespace cubisect
