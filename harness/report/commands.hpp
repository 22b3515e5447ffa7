#pragma once

#include <string>
#include <vector>

#include "harness/model/finding.hpp"

// The commands that results suggest, ready to be pasted into a shell.
namespace cubisect::report {

[[nodiscard]] std::string command_line(const std::vector<std::string>& arguments);

/// Measures one metric of two commits again.
[[nodiscard]] std::string compare_command(const std::string& base, const std::string& head, const std::string& metric,
                                          const std::vector<std::string>& options);

/// The same for two values, at a commit unless that is empty.
[[nodiscard]] std::string values_command(const ValueStep& step, const std::string& commit, const std::string& metric,
                                         const std::vector<std::string>& options);

}  // namespace cubisect::report
