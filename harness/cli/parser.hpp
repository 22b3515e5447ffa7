#pragma once

#include <optional>

#include "harness/cli/command.hpp"

namespace cubisect::cli {

struct Invocation {
  Command* command = nullptr;
  CommonOptions common;
};

/// Fills the chosen command's variables. Gives nothing after printing help or the version; throws Error.
[[nodiscard]] std::optional<Invocation> parse(int count, const char* const* arguments);

}  // namespace cubisect::cli
