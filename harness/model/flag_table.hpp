#pragma once

#include <optional>
#include <string>
#include <vector>

#include "flags/plan.hpp"

// The results of `flags show`, `flags check` and `flags find`.
namespace cubisect {

/// A Plan, and the commits that get it.
struct SharedPlan {
  flags::Target target;
  flags::RuleOutcomes explanation;
  std::vector<std::size_t> commits;  ///< Indexes into the listing's, ascending.
};

struct PlanListing {
  std::vector<std::string> commits;  ///< Oldest first.
  std::vector<SharedPlan> plans;
  std::optional<std::string> machine;
  std::string recipe_dir;
};

struct TableFault {
  std::string kind;  ///< `missing_commit`, `dead_case`, `plan`, `patch`, `paths`, `option`, `pin` or `launch`.
  std::string rule;  ///< Empty where no one rule is to blame.
  std::string commit;
  std::string message;  ///< The thing and the cause, then the remedy on its own line.
  flags::Target target;
};

/// The commits at which a dependency's pin names one version.
struct PinUse {
  std::string dependency;
  std::string revision;
  std::string version;               ///< Its commit in the clone; empty where none is at hand.
  std::vector<std::string> commits;  ///< Parents first.
};

struct TableCheck {
  std::size_t rules = 0;
  std::size_t commits = 0;
  std::optional<std::size_t> launches;  ///< Only with --launch.
  std::vector<PinUse> pins;
  std::vector<TableFault> faults;
};

struct OptionChange {
  std::string commit;
  std::string date;
  std::string subject;
  bool appeared = false;  ///< Else it vanished.
  bool at_root = false;   ///< The commit has no parent.
  std::vector<std::string> files;
  std::string merge;  ///< What brought it to the first-parent line; empty if it was made there.
};

struct OptionHistory {
  std::string argument;               ///< As a rule would pass it, such as `--order=fixed`.
  std::string name;                   ///< Without dashes or value.
  std::string step;                   ///< For the rule.
  std::vector<OptionChange> changes;  ///< Oldest first; never empty.
};

}  // namespace cubisect
