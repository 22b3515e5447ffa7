#include "harness/project/flag_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "harness/base/text.hpp"
#include "harness/git/patch.hpp"
#include "harness/git/snapshot.hpp"
#include "harness/project/option_check.hpp"

namespace cubisect {
namespace {

/// A recipe that only builds still has a table worth showing.
std::vector<flags::Target> targets_or_build(const Project& project) {
  if (project.recipe().benchmarks.empty() && project.options().benchmarks.empty()) {
    flags::check_settings(project.recipe(), project.settings());
    return {flags::Target{}};
  }
  return project.targets();
}

/// The files that patches touch, or none if one cannot be read.
std::vector<std::string> patched_paths(const std::vector<flags::Patch>& patches) try {
  std::vector<std::string> paths;
  for (const flags::Patch& patch : patches) {
    for (const git::FilePatch& file : git::parse_patch(patch.content)) {
      paths.insert(paths.end(), {file.from, file.to});
    }
  }
  std::erase(paths, "");
  return paths;
} catch (const git::SnapshotError&) {
  return {};
}

std::vector<std::string> changed_rules(const flags::Plan& before, const flags::Plan& after) {
  std::set<std::string> names;
  for (const auto& [one, other] : {std::pair(&before, &after), std::pair(&after, &before)}) {
    for (const flags::HeldCase& held : one->rules) {
      if (std::ranges::find(other->rules, held) == other->rules.end()) {
        names.insert(held.rule);
      }
    }
  }
  return {names.begin(), names.end()};
}

class TableChecker {
 public:
  TableChecker(const Project& project, const std::vector<std::string>& commits)
      : repository_(project.repository()),
        dependencies_(project.dependencies()),
        recipe_(project.recipe()),
        settings_(project.settings()),
        commits_(commits) {
    check_.result.rules = recipe_.rules.size();
    check_.result.commits = commits.size();
  }

  StaticCheck run(const std::vector<flags::Target>& targets) && {
    const bool complete = resolve_revisions();
    check_cases();
    check_paths();
    // Without some of its rules the table gives Plans that the user never meant, so their faults would mislead.
    for (const flags::Target& target : complete ? targets : std::vector<flags::Target>()) {
      check_plans(target);
      check_pins(target);
    }
    list_pins();
    return std::move(check_);
  }

 private:
  [[nodiscard]] RepositoryFacts facts(const std::string& commit) const { return {repository_, resolved_, commit}; }

  /// One fault of a kind is enough for each rule: the next thousand commits would repeat it.
  void add(TableFault fault, const std::string& detail = {}) {
    if (reported_.insert({fault.kind, fault.rule, detail}).second) {
      check_.result.faults.push_back(std::move(fault));
    }
  }

  bool resolve_revisions() {
    for (const flags::NamedRevision& named : flags::named_revisions(recipe_)) {
      if (const auto commit = repository_.try_resolve(named.revision)) {
        resolved_[named.revision] = *commit;
      } else {
        add({"missing_commit", named.rule, "", flags::missing_revision(named, repository_.is_shallow()).what()},
            named.revision);
        unresolved_rules_.insert(named.rule);
      }
    }
    return unresolved_rules_.empty();
  }

  /// Newest first. A case is dead only if it holds nowhere, so this reaches beyond the range.
  [[nodiscard]] std::vector<std::string> whole_history() const {
    std::vector<std::string> history;
    history.reserve(resolved_.size());
    for (const auto& entry : resolved_) {
      history.push_back(entry.second);
    }
    for (const std::string& tip : std::set{commits_.back(), repository_.resolve("HEAD")}) {
      const auto commits = repository_.graph({tip}).all_commits(std::nullopt, tip);
      history.insert(history.end(), commits.rbegin(), commits.rend());
    }
    return history;
  }

  void check_cases() {
    const std::vector<std::string> history = whole_history();
    for (const flags::Rule& rule : recipe_.rules) {
      if (unresolved_rules_.contains(rule.name)) {
        continue;
      }
      std::vector<bool> held(std::max<std::size_t>(rule.cases.size(), 1));
      for (auto commit = history.begin(); commit != history.end() && std::ranges::count(held, false) > 0; ++commit) {
        if (const auto index = flags::holding_case(rule, facts(*commit))) {
          held[*index] = true;
        }
      }
      for (std::size_t index = 0; index < held.size(); ++index) {
        if (!held[index]) {
          report_dead_case(rule, index, history);
        }
      }
    }
  }

  void report_dead_case(const flags::Rule& rule, std::size_t index, const std::vector<std::string>& history) {
    const bool hidden =
        index > 0 && std::ranges::any_of(history, [&](const std::string& commit) {
          return flags::hold(rule.own.when, facts(commit)) && flags::hold(rule.cases[index].when, facts(commit));
        });
    const std::string thing = rule.cases.empty() ? "" : fmt::format("case {} of ", index + 1);
    const char* cause = hidden ? "an earlier case always comes first\n  list the cases newest first"
                               : "no commit meets its conditions\n"
                                 "  check that `since` is older than `until`, and the spelling of paths and text";
    add({"dead_case", rule.name, "", fmt::format("{}rule \"{}\" can never hold: {}", thing, rule.name, cause)}, thing);
  }

  void check_paths() {
    const std::string& newest = commits_.back();
    for (const std::string& glob : recipe_.paths) {
      // The whole tree's key stands in where globs take nothing.
      if (!glob.starts_with('!') && repository_.content_key(newest, {glob}) == repository_.content_key(newest, {})) {
        add({"paths", "", newest,
             fmt::format("\"{}\" in `paths` matches nothing at {}, so changes to the files that it means go unseen\n"
                         "  correct it; for a folder that was renamed, write one glob that takes both names",
                         glob, short_hash(newest))},
            glob);
      }
    }
  }

  std::optional<flags::Plan> try_plan(const std::string& commit, const flags::Target& target) {
    try {
      return flags::plan(recipe_, facts(commit), target.benchmark, target.variant, settings_);
    } catch (const Error& error) {
      add({"plan", "", commit, fmt::format("at {}: {}", short_hash(commit), error.what()), target}, error.what());
      return std::nullopt;
    }
  }

  void check_plans(const flags::Target& target) {
    // Merges cross a boundary again and again, so each is launched only where it is first met.
    std::vector<std::pair<std::vector<flags::HeldCase>, std::vector<flags::HeldCase>>> crossed;
    OptionCheck options;
    const git::CommitGraph& graph = repository_.graph({commits_.back()});
    for (const std::string& commit : commits_) {
      const auto plan = try_plan(commit, target);
      if (!plan) {
        continue;
      }
      check_patches(commit, *plan, target);
      options.add(commit, *plan);
      const std::vector<std::string> parents = graph.parents(commit);
      const auto before = parents.empty() ? std::nullopt : try_plan(parents.front(), target);
      if (before && before->rules != plan->rules &&
          std::ranges::find(crossed, std::pair(before->rules, plan->rules)) == crossed.end()) {
        crossed.emplace_back(before->rules, plan->rules);
        add_launch({parents.front(), target, changed_rules(*before, *plan)}, *before);
        add_launch({commit, target, changed_rules(*before, *plan)}, *plan);
      }
    }
    for (TableFault& fault : options.faults(repository_, whole_history())) {
      const std::string detail = fault.message;
      fault.target = target;
      add(std::move(fault), detail);
    }
  }

  void check_pins(const flags::Target& target) {
    const auto plan_of = [&](const std::string& commit) {
      return try_plan(commit, target).value_or(flags::Plan{.skip = ""});
    };
    for (const flags::Dependency& dependency : dependencies_.all()) {
      for (const std::string& commit : dependencies_.faulty(dependency, commits_, plan_of)) {
        const PinnedVersion& pinned = dependencies_.version(dependency, commit);
        add({"pin", "", commit, pinned.fault->what(), target},
            dependency.name + ' ' + (pinned.lacks_clone ? "" : pinned.revision));
      }
    }
  }

  void list_pins() {
    std::vector<PinUse>& pins = check_.result.pins;
    for (const flags::Dependency& dependency : dependencies_.all()) {
      std::map<std::string, std::size_t> places;
      for (const std::string& commit : commits_) {
        const PinnedVersion& pinned = dependencies_.version(dependency, commit);
        if (pinned.revision.empty() || (pinned.fault && !pinned.lacks_clone)) {
          continue;
        }
        const auto [place, is_new] = places.try_emplace(pinned.revision, pins.size());
        if (is_new) {
          pins.push_back({dependency.name, pinned.revision, pinned.commit});
        }
        pins[place->second].commits.push_back(commit);
      }
    }
  }

  void add_launch(BoundaryLaunch launch, const flags::Plan& plan) {
    const auto is_same = [&](const BoundaryLaunch& other) {
      return other.commit == launch.commit && other.target == launch.target;
    };
    if (!plan.skip && !launch.target.benchmark.empty() && std::ranges::none_of(check_.launches, is_same)) {
      check_.launches.push_back(std::move(launch));
    }
  }

  void check_patches(const std::string& commit, const flags::Plan& plan, const flags::Target& target) {
    const auto is_missing = [&](const flags::Dependency& dependency) {
      return flags::uses(plan, dependency) && dependencies_.version(dependency, commit).fault;
    };
    if (plan.skip || plan.patches.empty() || std::ranges::any_of(dependencies_.all(), is_missing)) {
      return;
    }
    // Most commits leave the patched files alone, and one try answers for all of those.
    std::string key = repository_.content_key(commit, patched_paths(plan.patches));
    key += dependencies_.versions_key(commit);
    for (const flags::Patch& patch : plan.patches) {
      key += '\0' + patch.path + '\0' + patch.rule;
    }
    if (!tried_patches_.insert(key).second) {
      return;
    }
    const flags::Patch* current = &plan.patches.front();
    try {
      git::Snapshot snapshot(repository_, commit, plan.checkout, plan.submodules, dependencies_.mounts(commit, plan));
      for (const flags::Patch& patch : plan.patches) {
        current = &patch;
        snapshot.apply_patch(patch.content);
      }
    } catch (const git::SnapshotError& error) {
      add({"patch", current->rule, commit,
           fmt::format("rule \"{}\" has the patch {}, which does not apply at {}: {}\n"
                       "  end the rule there with `until`, or give that commit a patch of its own",
                       current->rule, current->path, short_hash(commit), error.what()),
           target},
          current->path);
    }
  }

  const git::Repository& repository_;
  const Dependencies& dependencies_;
  const flags::Recipe& recipe_;
  flags::Settings settings_;
  const std::vector<std::string>& commits_;
  std::map<std::string, std::string> resolved_;
  std::set<std::string> unresolved_rules_;
  std::set<std::string> tried_patches_;
  std::set<std::array<std::string, 3>> reported_;
  StaticCheck check_;
};

}  // namespace

std::vector<std::string> commits_of(const Project& project, const std::string& range) {
  if (!range.empty()) {
    return project.repository().all_commits(range);
  }
  const std::string head = project.repository().resolve("HEAD");
  return project.repository().graph({head}).all_commits(std::nullopt, head);
}

PlanListing list_plans(const Project& project, std::vector<std::string> commits) {
  PlanListing listing{
      .commits = std::move(commits),
      .machine = project.options().machine.empty() ? project.recipe().machine : project.options().machine,
      .recipe_dir = project.recipe_dir()};
  const std::vector<flags::Target> targets = targets_or_build(project);
  const flags::Settings settings = project.settings();
  std::map<flags::HoldingCases, std::vector<std::size_t>> plans_by_cases;
  for (std::size_t position = 0; position < listing.commits.size(); ++position) {
    const RepositoryFacts facts(project.repository(), project.rule_commits(), listing.commits[position]);
    std::vector<std::size_t>& plans = plans_by_cases[flags::holding_cases(project.recipe().rules, facts)];
    while (plans.size() < targets.size()) {
      const flags::Target& target = targets[plans.size()];
      SharedPlan fresh{target, flags::explain(project.recipe(), facts, target.benchmark, target.variant, settings)};
      const auto known = std::ranges::find_if(listing.plans, [&](const SharedPlan& other) {
        return other.target == target && other.explanation.plan == fresh.explanation.plan;
      });
      plans.push_back(known - listing.plans.begin());
      if (known == listing.plans.end()) {
        learn_secrets_of(fresh.explanation.plan);
        listing.plans.push_back(std::move(fresh));
      }
    }
    for (const std::size_t index : plans) {
      listing.plans[index].commits.push_back(position);
    }
  }
  return listing;
}

StaticCheck check_flag_table(const Project& project, const std::vector<std::string>& commits) {
  return TableChecker(project, commits).run(targets_or_build(project));
}

}  // namespace cubisect
