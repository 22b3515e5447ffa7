#pragma once

#include <string>

#include "db/lines.hpp"
#include "harness/project/project.hpp"

// Which branch's line in the database a command means.

namespace cubisect {

/// A commit that is about to be measured, and the branch that it is taken to be on.
struct BranchTip {
  std::string branch;  ///< `HEAD` where no branch holds the commit.
  std::string commit;
};

/// The branch that `revision` names, or else the likeliest that has `commit` among its first parents. Has the store
/// follow its line, and writes nothing.
[[nodiscard]] BranchTip follow_revision(const Project& project, db::Store& store, const std::string& revision,
                                        const std::string& commit);

/// Stores the branch's line, as far as that commit.
void extend_line(const Project& project, db::Store& store, const BranchTip& tip, db::LineEnd end);

/// For reading: has the store follow the `named` branch, or else the one that is checked out if that has a line.
void follow_branch(const Project& project, db::Store& store, const std::string& named);

}  // namespace cubisect
