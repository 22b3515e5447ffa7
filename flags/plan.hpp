#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "flags/recipe.hpp"

namespace cubisect::flags {

struct HeldCase {
  std::string rule;
  std::size_t index = 0;  ///< Among the rule's cases, from 0.
  bool changes_workload = false;
  std::string note;  ///< To tell the user; mostly empty.

  bool operator==(const HeldCase&) const = default;
};

/// The exact commands for one benchmark and variant at one commit.
/// Variables are filled in. The names of `Places` are not, `{commit}` among them, so a Plan fits any slot and commit;
/// and literal braces are doubled. So all its commands, folders and files go through `fill` (flags/places.hpp).
struct Plan {
  std::optional<std::string> skip;  ///< Why this commit cannot be measured.
  std::vector<std::string> checkout;
  bool submodules = true;
  std::vector<Patch> patches;
  std::vector<Input> inputs;
  std::string activate;     ///< Shell text, for `fill_shell`; empty for none.
  std::vector<Step> build;  ///< Only the steps that the benchmark needs.
  Benchmark benchmark;
  std::vector<HeldCase> rules;
  /// The `changes_workload` cases that hold, such as `bfield,precision#2`. Where it differs, there is a boundary.
  std::string workload;

  bool operator==(const Plan&) const = default;
};

/// With an empty `benchmark`, plans all the build steps and nothing to run.
[[nodiscard]] Plan plan(const Recipe& recipe, const CommitFacts& facts, std::string_view benchmark,
                        const Variant& variant = {}, const Settings& settings = {});

struct RuleOutcomes {
  Plan plan;
  /// By step: for each argument of its command, the rule that gave it, or an empty text for the step's own.
  std::map<std::string, std::vector<std::string>> origins;
};

[[nodiscard]] RuleOutcomes explain(const Recipe& recipe, const CommitFacts& facts, std::string_view benchmark,
                                   const Variant& variant = {}, const Settings& settings = {});

/// The names of the rules that change the workload between two Plans.
[[nodiscard]] std::vector<std::string> workload_changes(const Plan& before, const Plan& after);

/// Whether `fill` will need this member of Places, such as "gpu_arch".
[[nodiscard]] bool uses(const Plan& plan, std::string_view place);
/// The same for all that comes before the benchmark.
[[nodiscard]] bool build_uses(const Plan& plan, std::string_view place);
/// Whether it names the files of that dependency.
[[nodiscard]] bool uses(const Plan& plan, const Dependency& dependency);

// Keys are 16 hexadecimal digits. They leave out what cannot change a stored figure: timeouts, retries, `watch`,
// tolerances and the names of rules. The contents of `stdin` and `inputs` are the caller's to fingerprint.

/// Of the steps, benchmark, variables and probe options before rules apply.
[[nodiscard]] std::string config_hash(const Recipe& recipe, std::string_view benchmark, const Variant& variant = {},
                                      const Settings& settings = {});

/// Equal for Plans that can share a build of one tree. `commit` and `gpu_arch` count only if the build uses them.
[[nodiscard]] std::string build_key(const Plan& plan, std::string_view commit, std::string_view gpu_arch = {});

/// Equal for Plans that build, run and read alike. Patches count by their content.
[[nodiscard]] std::string measurement_key(const Plan& plan);

/// The whole Plan as one line of JSON, with sorted keys and no defaults; a patch stands as its hash.
[[nodiscard]] std::string canonical_json(const Plan& plan);

}  // namespace cubisect::flags
