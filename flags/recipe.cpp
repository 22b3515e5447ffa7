#include "flags/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "flags/placeholders.hpp"
#include "harness/base/error.hpp"
#include "harness/base/suggest.hpp"

namespace cubisect::flags {
namespace {

/// Leaves room for a suffix within the 255 bytes that file systems allow.
constexpr std::size_t max_name_bytes = 200;

template <typename Visit>
void for_each_case(const Rule& rule, const Visit& visit) {
  visit(rule.own);
  std::ranges::for_each(rule.cases, visit);
}

/// The names that a recipe gives a value to, and those that it asks for.
class Vocabulary {
 public:
  explicit Vocabulary(const Recipe& recipe) {
    declare(recipe.variables);
    for (const Dependency& dependency : recipe.dependencies) {
      declared.insert(dependency.name);
      use(dependency.repository);
    }
    use_values(recipe.inputs);
    use(recipe.activate);
    for (const Step& step : recipe.build) {
      use_step(step);
    }
    for (const BenchmarkEntry& entry : recipe.benchmarks) {
      use_step(entry.benchmark.step);
      for_each_own_text(entry.benchmark, [&](const std::string& text) { use(text); });
      for (const Variant& variant : entry.variants) {
        declare(variant.values);
      }
    }
    for (const Rule& rule : recipe.rules) {
      for_each_case(rule, [&](const Case& each) { add(each.then); });
    }
  }

  void use_values(const Variables& values) {
    for (const auto& entry : values) {
      use(entry.second);
    }
  }

  std::set<std::string> declared;
  std::set<std::string> used;
  Variables required;  ///< Those that must have a value, each with a text that uses it.

 private:
  void use(std::string_view text, UnknownNames unknown = UnknownNames::refuse) {
    for (std::string_view rest = text; !rest.empty();) {
      if (const Piece piece = take_recipe_piece(rest); piece.placeholder) {
        used.emplace(piece.text);
        if (unknown == UnknownNames::refuse) {
          required.emplace(piece.text, text);
        }
      }
    }
  }

  void use_step(const Step& step) {
    for_each_text(step, [&](const std::string& text) { use(text, unknown_names_in(step)); });
  }

  void declare(const Variables& variables) {
    use_values(variables);
    for (const auto& entry : variables) {
      declared.insert(entry.first);
    }
  }

  void add(const Effects& effects) {
    declare(effects.variables);
    use_values(effects.env);
    use_values(effects.inputs);
    use(effects.cwd.value_or(""));
    use(effects.activate.value_or(""));
    for (const Arguments& arguments : {effects.args, effects.remove_args, effects.command.value_or(Arguments()),
                                       effects.wrapper.value_or(Arguments())}) {
      for (const std::string& argument : arguments) {
        use(argument);
      }
    }
  }
};

bool fits(const Variant& variant, const std::string& wanted) {
  if (variant.label() == wanted) {
    return true;
  }
  for (std::size_t start = 0; start <= wanted.size();) {
    const std::size_t end = std::min(wanted.find(',', start), wanted.size());
    const std::string part = wanted.substr(start, end - start);
    if (std::ranges::none_of(variant.values,
                             [&](const auto& cell) { return cell.first + "=" + cell.second == part; })) {
      return false;
    }
    start = end + 1;
  }
  return true;
}

void add_targets(const BenchmarkEntry& entry, const Settings& settings, std::vector<Target>& targets) {
  for (const Variant& variant : entry.variants) {
    Target target{entry.name(), variant};
    for (auto& [name, value] : target.variant.values) {
      if (const auto setting = settings.find(name); setting != settings.end()) {
        value = setting->second;
      }
    }
    if (std::ranges::find(targets, target) == targets.end()) {
      targets.push_back(std::move(target));
    }
  }
}

void keep_variants(const std::vector<std::string>& wanted, std::vector<Target>& targets) {
  for (const std::string& label : wanted) {
    if (std::ranges::none_of(targets, [&](const Target& target) { return fits(target.variant, label); })) {
      std::set<std::string> labels;
      for (const Target& target : targets) {
        labels.insert(target.variant.label());
      }
      labels.erase("");
      throw Error(fmt::format("no variant fits \"{}\"", label), labels.empty()
                                                                    ? "there is no \"matrix\", so leave --variant out"
                                                                    : suggest(label, {labels.begin(), labels.end()}));
    }
  }
  std::erase_if(targets, [&](const Target& target) {
    return std::ranges::none_of(wanted, [&](const std::string& label) { return fits(target.variant, label); });
  });
}

}  // namespace

std::string to_string(Profiler profiler) {
  return std::array{"cupti", "ncu", "none", "code"}.at(static_cast<std::size_t>(profiler));
}

Benchmark for_reading(const Benchmark& benchmark) {
  Benchmark reading{.step = benchmark.step, .profiler = Profiler::code, .warmup = 0, .binaries = benchmark.binaries};
  reading.step.wrapper.clear();
  reading.step.stdin_file.clear();
  std::ranges::copy_if(benchmark.watch, std::back_inserter(reading.watch),
                       [](const std::string& glob) { return glob.starts_with("code/"); });
  return reading;
}

std::string Variant::label() const {
  std::string label;
  for (const auto& [name, value] : values) {
    label += fmt::format("{}{}={}", label.empty() ? "" : ",", name, value);
  }
  return label;
}

bool BenchmarkEntry::requires_step(std::string_view step) const {
  return !needs || std::ranges::find(*needs, step) != needs->end();
}

std::string safe_name(std::string_view name) {
  std::string safe(name.substr(0, max_name_bytes));
  std::ranges::replace_if(
      safe, [](unsigned char letter) { return letter < ' ' || letter == '/' || letter == '\\'; }, '_');
  if (safe.starts_with('.')) {
    safe.front() = '_';
  }
  return safe.empty() ? "project" : safe;
}

Recipe shell_recipe(std::string_view name, const std::optional<std::string>& build,
                    const std::optional<std::string>& run) {
  const auto step = [](const std::string& step_name, const std::string& text) {
    return Step{.name = step_name, .command = {"/bin/sh", "-c", text}, .shell = true};
  };
  Recipe recipe{.name = safe_name(name)};
  if (build) {
    recipe.build.push_back(step("build", *build));
  }
  if (run) {
    recipe.benchmarks.emplace_back().benchmark.step = step("run", *run);
  }
  return recipe;
}

Settings parse_settings(const std::vector<std::string>& assignments) {
  Settings settings;
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos || !is_identifier(assignment.substr(0, equals))) {
      throw Error(fmt::format("the setting \"{}\" is not NAME=VALUE", assignment), "write it like --set events=100");
    }
    settings[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  }
  return settings;
}

void check_settings(const Recipe& recipe, const Settings& settings) {
  Vocabulary names(recipe);
  names.use_values(settings);
  const std::vector<std::string> places = place_names();
  std::set<std::string> known = names.declared;
  known.insert(places.begin(), places.end());
  names.used.insert(known.begin(), known.end());
  for (const auto& setting : settings) {
    if (!names.used.contains(setting.first)) {
      throw Error(fmt::format("\"{}\" is set, but the recipe has no such variable", setting.first),
                  suggest(setting.first, {names.used.begin(), names.used.end()}));
    }
  }
  for (const auto& [name, text] : names.required) {
    if (!known.contains(name) && !settings.contains(name)) {
      refuse_placeholder(name, text, {names.declared.begin(), names.declared.end()});
    }
  }
}

const BenchmarkEntry& find_benchmark(const Recipe& recipe, std::string_view name) {
  const auto found = std::ranges::find(recipe.benchmarks, name, &BenchmarkEntry::name);
  if (found == recipe.benchmarks.end()) {
    std::vector<std::string> names;
    std::ranges::transform(recipe.benchmarks, std::back_inserter(names), &BenchmarkEntry::name);
    throw Error(fmt::format("the recipe has no benchmark \"{}\"", name), suggest(name, names));
  }
  return *found;
}

std::vector<Target> select_targets(const Recipe& recipe, const std::vector<std::string>& benchmarks,
                                   const std::vector<std::string>& variants, const Settings& settings) {
  if (recipe.benchmarks.empty()) {
    throw Error("there is no benchmark to run", "add one to the recipe's \"benchmarks\", or give --run 'COMMAND'");
  }
  std::set<const BenchmarkEntry*> named;
  for (const std::string& name : benchmarks) {
    named.insert(&find_benchmark(recipe, name));
  }
  std::vector<Target> targets;
  for (const BenchmarkEntry& entry : recipe.benchmarks) {
    if (named.empty() || named.contains(&entry)) {
      add_targets(entry, settings, targets);
    }
  }
  if (!variants.empty()) {
    keep_variants(variants, targets);
  }
  return targets;
}

std::vector<NamedRevision> named_revisions(const Recipe& recipe) {
  std::vector<NamedRevision> named;
  for (const Rule& rule : recipe.rules) {
    std::set<std::string> seen;
    const auto add = [&](const std::optional<std::string>& revision) {
      if (revision && seen.insert(*revision).second) {
        named.push_back({rule.name, *revision});
      }
    };
    for_each_case(rule, [&](const Case& each) {
      add(each.when.since);
      add(each.when.until);
      if (each.when.at) {
        std::ranges::for_each(*each.when.at, add);
      }
    });
  }
  return named;
}

Error missing_revision(const NamedRevision& named, bool shallow_clone) {
  return {fmt::format("rule \"{}\" names {}, which this {} does not have", named.rule, named.revision,
                      shallow_clone ? "shallow clone" : "repository"),
          shallow_clone ? "run `git fetch --unshallow`, or in GitHub Actions set `fetch-depth: 0`"
                        : "fetch the branch that has it; after a rebase, name the new commit or use `file_contains`"};
}

}  // namespace cubisect::flags
