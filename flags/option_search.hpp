#pragma once

#include <string>
#include <string_view>

// How a command-line option shows in the source of the program that takes it.
namespace cubisect::flags {

struct OptionSpelling {
  std::string name;      ///< `order`
  std::string flag;      ///< `--order`
  std::string argument;  ///< `--order=fixed`, if a value was given.
};

/// Takes `order`, `--order`, `-o` or `--order=fixed`. Throws if that leaves no name.
[[nodiscard]] OptionSpelling spell_option(std::string_view text);

/// Whether code, outside a comment line, has the flag itself or its bare name as a string of its own, which is how
/// most option parsers are given it.
[[nodiscard]] bool defines_option(std::string_view source, const OptionSpelling& option);

enum class FileRole { compiled, prose, other };

/// By its name alone. Documents and scripts go on naming an option long after the program has dropped it.
[[nodiscard]] FileRole role_of(std::string_view file_name);

}  // namespace cubisect::flags
