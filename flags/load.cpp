#include <fmt/format.h>
#include <fmt/ranges.h>

#include "flags/read_parts.hpp"
#include "harness/base/error.hpp"
#include "harness/base/suggest.hpp"

namespace cubisect::flags {
namespace {

namespace fs = std::filesystem;

/// Also ends a cycle that goes through a symbolic link, where no path repeats.
constexpr std::size_t max_include_depth = 16;

std::string read_name(const Node& node) {
  if (safe_name(node.word()) != node.word()) {
    node.refuse(fmt::format("is \"{}\", which cannot name its database file", node.word()),
                fmt::format("write \"{}\"", safe_name(node.word())));
  }
  return node.word();
}

std::vector<Arguments> read_toolchain(const Node& node) {
  std::vector<Arguments> commands;
  std::ranges::transform(node.list(), std::back_inserter(commands), read_command);
  return commands;
}

/// Lays each file over the ones that it includes.
class Loader {
 public:
  explicit Loader(const Files& files) : files_(files) {}

  void read(std::string_view text, const fs::path& path) {
    if (text.size() > max_recipe_bytes) {
      throw Error(fmt::format("{} is larger than 1 MB, too large for a recipe", path.string()),
                  "check that it is the right file; keep data in files of its own");
    }
    Fields fields(Node::parse(text, path.string()));
    open_.push_back(path.lexically_normal().string());
    if (const auto includes = fields.get("include")) {
      for (const Node& node : includes->list()) {
        include(node, path.parent_path());
      }
    }
    open_.pop_back();
    recipe_.name.clear();  // An included file's name would put two projects in one database.
    read_settings(fields);
    read_lists(fields, path.parent_path());
    fields.finish();
  }

  /// Hands the recipe's own matrix and wrapper down to its steps.
  Recipe finish() && {
    const auto wrap = [&](Step& step) {
      if (!own_wrapper_.contains(step.name)) {
        step.wrapper = wrapper_;
      }
    };
    std::ranges::for_each(recipe_.build, wrap);
    for (BenchmarkEntry& entry : recipe_.benchmarks) {
      wrap(entry.benchmark.step);
      entry.variants = cross(matrix_, entry.variants);
    }
    std::erase_if(recipe_.rules, [](const Rule& rule) { return rule.disabled; });
    return std::move(recipe_);
  }

 private:
  void include(const Node& node, const fs::path& folder) {
    const std::string name = node.word();
    const bool is_file = name.find_first_of("./") != std::string::npos;
    const fs::path path = (is_file ? folder / name : files_.preset_dir / (name + ".json")).lexically_normal();
    if (std::ranges::find(open_, path.string()) != open_.end() || open_.size() == max_include_depth) {
      node.refuse(fmt::format("makes an include cycle: {} -> {}", fmt::join(open_, " -> "), path.string()),
                  "remove one of those includes");
    }
    if (!included_.insert(path.string()).second) {
      return;
    }
    const auto text = files_.read(path);
    if (!text && is_file) {
      node.refuse(fmt::format("names {}, which does not exist", path.string()),
                  "give its path from the including file");
    }
    if (!text) {
      node.refuse(fmt::format("names the unknown preset \"{}\"", name),
                  fmt::format("{}; for a file, write \"./{}\"", suggest(name, files_.presets), name));
    }
    read(*text, path);
  }

  void read_settings(Fields& fields) {
    std::string for_editors;
    fields.read("$schema", for_editors, &Node::text);
    fields.read("name", recipe_.name, read_name);
    fields.read("machine", recipe_.machine, &Node::word);
    fields.read("paths", recipe_.paths, &Node::words);
    fields.read("checkout", recipe_.checkout, &Node::words);
    fields.read("required_env", recipe_.required_env, &Node::words);
    fields.read("submodules", recipe_.submodules, &Node::boolean);
    fields.read("incremental", recipe_.incremental, &Node::boolean);
    fields.read("toolchain", recipe_.toolchain, read_toolchain);
    fields.read("activate", recipe_.activate, &Node::text);
    fields.read("wrapper", wrapper_, &Node::texts);
    fields.read("matrix", matrix_, read_matrix);
    read_variables(fields, recipe_.variables);
    read_inputs(fields, recipe_.inputs);
    read_slurm(fields, recipe_.slurm);
    read_dependencies(fields, recipe_.dependencies);
  }

  void read_lists(Fields& fields, const fs::path& folder) {
    const auto note_wrapper = [&](const Fields& keys, const Step& step) {
      if (keys.has("wrapper")) {
        own_wrapper_.insert(step.name);
      }
    };
    read_named(fields, "build", recipe_.build, &Step::name, {"name", "command"}, [&](Fields& keys, Step& step) {
      read_step(keys, step);
      keys.read("on_driver", step.on_driver, &Node::boolean);
      note_wrapper(keys, step);
    });
    const auto name_of = [](BenchmarkEntry& entry) -> std::string& { return entry.benchmark.step.name; };
    read_named(fields, "benchmarks", recipe_.benchmarks, name_of, {"name"}, [&](Fields& keys, BenchmarkEntry& entry) {
      read_benchmark(keys, entry, files_);
      if (const Benchmark& own = entry.benchmark;
          own.step.command.empty() && (!own.only_reads() || own.binaries.empty())) {
        keys.finish({"name", "command"});
      }
      note_wrapper(keys, entry.benchmark.step);
    });
    read_named(fields, "rules", recipe_.rules, &Rule::name, {"name"},
               [&](Fields& keys, Rule& rule) { read_rule(keys, rule, folder, files_); });
  }

  const Files& files_;
  Recipe recipe_;
  std::vector<Variant> matrix_{Variant{}};
  Arguments wrapper_;
  std::set<std::string> own_wrapper_;
  std::vector<std::string> open_;
  std::set<std::string> included_;
};

/// Checks what can be judged only once all files are merged.
class WholeCheck {
 public:
  WholeCheck(const Recipe& recipe, const fs::path& path) : file_(path.string()) {
    std::ranges::transform(recipe.build, std::back_inserter(build_steps_), &Step::name);
    all_steps_ = build_steps_;
    std::ranges::transform(recipe.benchmarks, std::back_inserter(all_steps_), &BenchmarkEntry::name);
  }

  void check(const BenchmarkEntry& entry) const {
    const std::string thing = fmt::format("benchmark \"{}\"", entry.name());
    if (std::ranges::find(build_steps_, entry.name()) != build_steps_.end()) {
      refuse(thing, "has the name of a build step", "rename one of them: rules tell them apart by name");
    }
    if (entry.variants.size() > max_variants) {
      refuse(thing, fmt::format("has more than {} variants with the recipe's matrix", max_variants),
             "list the ones you need, as objects");
    }
    if (entry.benchmark.skip_events > 0 && entry.benchmark.event_marker.empty()) {
      refuse(thing, R"(has "skip_events" but no "event_marker")", "name the kernel that starts an event");
    }
    for (const std::string& step : entry.needs.value_or(std::vector<std::string>())) {
      if (std::ranges::find(build_steps_, step) == build_steps_.end()) {
        refuse(thing, fmt::format("needs \"{}\", which is no build step", step), suggest(step, build_steps_));
      }
    }
  }

  void check(const Rule& rule) const {
    const std::string thing = fmt::format("rule \"{}\"", rule.name);
    for (const std::string& step : rule.steps) {
      if (std::ranges::find(all_steps_, step) == all_steps_.end()) {
        refuse(thing, fmt::format("names the step \"{}\", which the recipe does not have", step),
               suggest(step, all_steps_));
      }
    }
    const auto changes_command = [](const Case& each) {
      return !each.then.args.empty() || !each.then.remove_args.empty() || each.then.command || each.then.omit;
    };
    if (rule.steps.empty() && (changes_command(rule.own) || std::ranges::any_of(rule.cases, changes_command))) {
      refuse(thing, "changes a command but names no step",
             fmt::format("add \"step\", with one of: {}", fmt::join(all_steps_, ", ")));
    }
  }

 private:
  [[noreturn]] void refuse(std::string_view thing, std::string_view problem, const std::string& remedy) const {
    throw Error(fmt::format("{}: {} {}", file_, thing, problem), remedy);
  }

  std::string file_;
  std::vector<std::string> build_steps_;
  std::vector<std::string> all_steps_;
};

}  // namespace

Recipe load_recipe(std::string_view text, const fs::path& path, const Files& files) {
  Loader loader(files);
  loader.read(text, path);
  Recipe recipe = std::move(loader).finish();
  if (recipe.name.empty()) {
    recipe.name = safe_name(path.lexically_normal().parent_path().filename().string());
  }
  const WholeCheck whole(recipe, path);
  for (const BenchmarkEntry& entry : recipe.benchmarks) {
    whole.check(entry);
  }
  for (const Rule& rule : recipe.rules) {
    whole.check(rule);
  }
  return recipe;
}

}  // namespace cubisect::flags
