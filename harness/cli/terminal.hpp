#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <optional>
#include <string>

#include "harness/cli/command.hpp"
#include "harness/process/variable.hpp"
#include "harness/report/fit.hpp"

namespace cubisect::cli {

/// The columns of the terminal that standard output goes to, or `$COLUMNS`; none for a file or a pipe.
[[nodiscard]] inline std::optional<std::size_t> terminal_width() {
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  const std::size_t asked = std::strtoul(process::variable("COLUMNS").c_str(), nullptr, 10);
  const std::size_t columns = asked > 0 ? asked : size.ws_col;
  return columns > 0 ? std::optional(columns) : std::nullopt;
}

/// What tables are fitted to.
[[nodiscard]] inline std::size_t table_width() { return terminal_width().value_or(report::usual_width); }

/// A sentence stays on one line in a log, where it can be searched for.
[[nodiscard]] inline std::string for_terminal(const std::string& result, report::Format format) {
  const auto width = format == report::Format::table ? terminal_width() : std::nullopt;
  return width ? report::wrapped(result, *width) : result;
}

inline void print_wrapped(const std::string& result, report::Format format) { print(for_terminal(result, format)); }

}  // namespace cubisect::cli
