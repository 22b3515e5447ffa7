#include "flags/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "flags/placeholders.hpp"

namespace cubisect::flags {
namespace {

/// What one rule does at this commit.
struct Action {
  const Rule* rule;
  const Effects* effects;
};

bool concerns(const Rule& rule, const std::string& step) {
  return rule.steps.empty() || std::ranges::find(rule.steps, step) != rule.steps.end();
}

void lay_over(Variables& values, const Variables& later) {
  for (const auto& [name, value] : later) {
    values[name] = value;
  }
}

bool mentions(std::string_view text, std::string_view place) {
  while (!text.empty()) {
    if (const Piece piece = take_plan_piece(text); piece.placeholder && piece.text == place) {
      return true;
    }
  }
  return false;
}

template <typename Test>
bool any_text(const Step& step, const Test& test) {
  bool found = false;
  for_each_text(step, [&](const std::string& text) { found = found || test(text); });
  return found;
}

template <typename Test>
bool any_text_of_build(const Plan& plan, const Test& test) {
  return test(plan.activate) || std::ranges::any_of(plan.inputs, test, &Input::origin) ||
         std::ranges::any_of(plan.build, [&](const Step& step) { return any_text(step, test); });
}

template <typename Test>
bool any_text(const Plan& plan, const Test& test) {
  bool found = any_text_of_build(plan, test) || any_text(plan.benchmark.step, test);
  for_each_own_text(plan.benchmark, [&](const std::string& text) { found = found || test(text); });
  return found;
}

/// Settles which rules hold and what the variables are, and only then writes out the steps.
class Planner {
 public:
  /// `origins` may be null.
  Planner(const Recipe& recipe, std::string_view benchmark, std::map<std::string, std::vector<std::string>>* origins)
      : recipe_(recipe),
        entry_(benchmark.empty() ? nullptr : &find_benchmark(recipe, benchmark)),
        origins_(origins),
        variables_(recipe.variables) {
    for (const Dependency& dependency : recipe.dependencies) {
      variables_.try_emplace(dependency.name, "{source}/" + dependency.folder());
    }
    for (const Step& step : recipe.build) {
      if (entry_ == nullptr || entry_->requires_step(step.name)) {
        needed_.push_back(&step);
      }
    }
  }

  Plan run(const CommitFacts& facts, const Variant& variant, const Settings& settings) && {
    lay_over(variables_, variant.values);
    for (const Rule& rule : recipe_.rules) {
      if (const auto index = is_relevant(rule) ? holding_case(rule, facts) : std::nullopt) {
        hold_case(rule, *index);
      }
    }
    lay_over(variables_, settings);
    plan_slot();
    for (const Step* needed : needed_) {
      if (omitter_of(*needed) == nullptr) {
        plan_step(plan_.build.emplace_back(*needed));
      }
    }
    if (entry_ != nullptr) {
      plan_benchmark();
    }
    return std::move(plan_);
  }

 private:
  [[nodiscard]] bool is_relevant(const Rule& rule) const {
    return rule.steps.empty() || (entry_ != nullptr && concerns(rule, entry_->name())) ||
           std::ranges::any_of(needed_, [&](const Step* step) { return concerns(rule, step->name); });
  }

  void hold_case(const Rule& rule, std::size_t index) {
    HeldCase held{.rule = rule.name, .index = index};
    const auto take = [&](const Effects& effects) {
      actions_.push_back({&rule, &effects});
      lay_over(variables_, effects.variables);
      held.changes_workload = held.changes_workload || effects.changes_workload;
      if (!effects.note.empty()) {
        held.note = effects.note;
      }
      if (effects.skip && !plan_.skip) {
        plan_.skip = effects.skip;
      }
    };
    take(rule.own.then);
    if (!rule.cases.empty()) {
      take(rule.cases[index].then);
    }
    if (held.changes_workload) {
      plan_.workload += plan_.workload.empty() ? rule.name : "," + rule.name;
      plan_.workload += rule.cases.empty() ? "" : fmt::format("#{}", index + 1);
    }
    plan_.rules.push_back(std::move(held));
  }

  /// A skipped commit may lack a variable that only the rules for other commits give.
  [[nodiscard]] std::string expanded(std::string_view text, UnknownNames unknown = UnknownNames::refuse) const {
    return expand(text, variables_, plan_.skip ? UnknownNames::keep : unknown);
  }

  void plan_slot() {
    plan_.checkout = recipe_.checkout;
    plan_.submodules = recipe_.submodules;
    std::string_view activate = recipe_.activate;
    Variables inputs = recipe_.inputs;
    for (const Action& action : actions_) {
      if (action.effects->activate) {
        activate = *action.effects->activate;
      }
      if (action.effects->patch) {
        plan_.patches.push_back(*action.effects->patch);
      }
      lay_over(inputs, action.effects->inputs);
    }
    plan_.activate = expanded(activate);
    for (const auto& [path, origin] : inputs) {
      plan_.inputs.push_back({path, expanded(origin)});
    }
  }

  void plan_benchmark() {
    plan_.benchmark = entry_->benchmark;
    if (const Rule* omitter = omitter_of(plan_.benchmark.step); omitter != nullptr && !plan_.skip) {
      plan_.skip = fmt::format("rule \"{}\" omits {}", omitter->name, entry_->name());
    }
    plan_step(plan_.benchmark.step);
    for_each_own_text(plan_.benchmark, [&](std::string& text) { text = expanded(text); });
  }

  [[nodiscard]] const Rule* omitter_of(const Step& step) const {
    const auto omits = [&](const Action& action) { return action.effects->omit && concerns(*action.rule, step.name); };
    const auto found = std::ranges::find_if(actions_, omits);
    return found == actions_.end() ? nullptr : found->rule;
  }

  void plan_step(Step& step) {
    std::vector<const Rule*> givers(step.command.size());
    for (const Action& action : actions_) {
      if (concerns(*action.rule, step.name)) {
        change_command(action, step.command, givers);
        change_surroundings(*action.effects, step);
      }
    }
    for_each_text(step, [&](std::string& text) { text = expanded(text, unknown_names_in(step)); });
    if (origins_ != nullptr) {
      std::ranges::transform(givers, std::back_inserter((*origins_)[step.name]),
                             [](const Rule* giver) { return giver == nullptr ? std::string() : giver->name; });
    }
  }

  /// `givers` holds, for each argument, the rule that gave it.
  void change_command(const Action& action, Arguments& command, std::vector<const Rule*>& givers) const {
    const Effects& effects = *action.effects;
    if (effects.command) {
      command = *effects.command;
      givers.assign(command.size(), action.rule);
    }
    for (const std::string& unwanted : effects.remove_args) {
      // Arguments are compared as they would be passed. The program itself is not one of them.
      const std::string passed = expanded(unwanted, UnknownNames::keep);
      for (auto index = std::ssize(command) - 1; index > 0; --index) {
        if (expanded(command[index], UnknownNames::keep) == passed) {
          command.erase(command.begin() + index);
          givers.erase(givers.begin() + index);
        }
      }
    }
    command.insert(command.end(), effects.args.begin(), effects.args.end());
    givers.resize(command.size(), action.rule);
  }

  static void change_surroundings(const Effects& effects, Step& step) {
    lay_over(step.env, effects.env);
    if (effects.wrapper) {
      step.wrapper = *effects.wrapper;
    }
    if (effects.cwd) {
      step.cwd = *effects.cwd;
    }
    if (effects.timeout) {
      step.timeout = effects.timeout;
    }
    step.retries = effects.retries.value_or(step.retries);
  }

  const Recipe& recipe_;
  const BenchmarkEntry* entry_;
  std::map<std::string, std::vector<std::string>>* origins_;
  Variables variables_;
  std::vector<const Step*> needed_;
  std::vector<Action> actions_;
  Plan plan_;
};

}  // namespace

Plan plan(const Recipe& recipe, const CommitFacts& facts, std::string_view benchmark, const Variant& variant,
          const Settings& settings) {
  return Planner(recipe, benchmark, nullptr).run(facts, variant, settings);
}

RuleOutcomes explain(const Recipe& recipe, const CommitFacts& facts, std::string_view benchmark, const Variant& variant,
                     const Settings& settings) {
  RuleOutcomes explanation;
  explanation.plan = Planner(recipe, benchmark, &explanation.origins).run(facts, variant, settings);
  return explanation;
}

std::vector<std::string> workload_changes(const Plan& before, const Plan& after) {
  std::vector<std::string> rules;
  for (const auto& [one, other] : {std::pair(&before, &after), std::pair(&after, &before)}) {
    for (const HeldCase& held : one->rules) {
      if (held.changes_workload && std::ranges::find(other->rules, held) == other->rules.end() &&
          std::ranges::find(rules, held.rule) == rules.end()) {
        rules.push_back(held.rule);
      }
    }
  }
  return rules;
}

bool build_uses(const Plan& plan, std::string_view place) {
  return any_text_of_build(plan, [&](std::string_view text) { return mentions(text, place); });
}

bool uses(const Plan& plan, std::string_view place) {
  return any_text(plan, [&](std::string_view text) { return mentions(text, place); });
}

bool uses(const Plan& plan, const Dependency& dependency) {
  const std::string folder = dependency.folder();
  return any_text(plan, [&](std::string_view text) {
    std::size_t at = text.find(folder);
    // It may be only the start of a longer name.
    while (at != std::string_view::npos && at + folder.size() < text.size() &&
           is_identifier(dependency.name + text[at + folder.size()])) {
      at = text.find(folder, at + 1);
    }
    return at != std::string_view::npos;
  });
}

}  // namespace cubisect::flags
