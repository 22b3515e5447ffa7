#pragma once

#include <string>
#include <vector>

#include "harness/cli/command.hpp"

// All commands and their options, as the parser, the manual page and shell completion read them.
namespace cubisect::cli {

inline constexpr const char* purpose = "Finds the commit that made a GPU program slower";

/// Such as "cubisect 1.2.0".
[[nodiscard]] std::string version();

struct Listed {
  Usage usage;
  Command* command = nullptr;
};

/// In the order in which a newcomer needs them, hidden ones included.
[[nodiscard]] std::vector<Listed> commands_in_help_order();

/// What the commands that start with this word are for.
[[nodiscard]] std::string group_summary(const std::string& group);

[[nodiscard]] std::vector<Option> common_options(ProjectOptions& project, std::string& format);

/// The names that start with a dash; none for a mere argument.
[[nodiscard]] std::vector<std::string> dashed_names(const Option& option);

/// The name that it has as an argument; empty for a mere option.
[[nodiscard]] std::string argument_name(const Option& option);

/// The command's own options, then the common ones that it neither replaces nor refuses.
[[nodiscard]] std::vector<Option> all_options(const Usage& usage, const std::vector<Option>& common);

}  // namespace cubisect::cli
