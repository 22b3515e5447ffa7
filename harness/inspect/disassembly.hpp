#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/model/listing.hpp"

// Reads what `nvdisasm --print-code --print-line-info-inline` prints. Pure.

namespace cubisect::inspect {

/// A file's path in the repository, from the one that the compiler knew it by. Empty if it is not the commit's.
using OwnPath = std::function<std::string(const std::string& compiled)>;

struct Disassembly {
  std::string architecture;  ///< Such as `sm_90`.
  std::vector<Function> functions;
};

/// Passes over the lines that it does not know. Throws an Error where offsets do not rise.
[[nodiscard]] Disassembly parse_disassembly(std::string_view text, const OwnPath& own_path);

/// A function with no line gets that of its calls, if they all stand on one.
void pass_lines_to_callees(std::vector<Function>& functions);

/// The functions of these sections, the kernel's own first, with their lines passed on.
[[nodiscard]] std::vector<Function> functions_of(const Disassembly& disassembly, const std::string& kernel,
                                                 const std::vector<std::string>& sections);

}  // namespace cubisect::inspect
