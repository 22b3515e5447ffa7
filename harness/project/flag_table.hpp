#pragma once

#include <string>
#include <vector>

#include "harness/model/flag_table.hpp"
#include "harness/project/project.hpp"

namespace cubisect {

/// Every commit of a range, or of HEAD's whole history if `range` is empty; parents first.
[[nodiscard]] std::vector<std::string> commits_of(const Project& project, const std::string& range);

[[nodiscard]] PlanListing list_plans(const Project& project, std::vector<std::string> commits);

/// A commit beside a boundary of the flag table.
struct BoundaryLaunch {
  std::string commit;
  flags::Target target;
  std::vector<std::string> rules;  ///< Those that change there.
};

struct StaticCheck {
  TableCheck result;
  std::vector<BoundaryLaunch> launches;  ///< What --launch should try; none while a rule names a missing commit.
};

/// Finds what is wrong with the flag table, without building.
[[nodiscard]] StaticCheck check_flag_table(const Project& project, const std::vector<std::string>& commits);

/// Where the program gained and lost an option. `file_globs` choose the files to read by name; none leaves it to us.
[[nodiscard]] OptionHistory find_option(const Project& project, const std::string& option, const std::string& tip,
                                        const std::vector<std::string>& file_globs);

}  // namespace cubisect
