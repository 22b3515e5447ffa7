#include "harness/project/project.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "harness/base/error.hpp"
#include "harness/base/secrets.hpp"
#include "harness/git/empty_repository.hpp"
#include "harness/process/files.hpp"
#include "harness/process/installation.hpp"
#include "harness/process/variable.hpp"
#include "probes/readers/readers.hpp"

namespace cubisect {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

std::optional<fs::path> chosen_path(const std::string& option, const char* variable_name) {
  const std::string text = option.empty() ? process::variable(variable_name) : option;
  return text.empty() ? std::nullopt : std::optional(fs::absolute(text));
}

std::optional<std::string> read_if_there(const fs::path& path) {
  const bool readable = ::access(path.c_str(), R_OK) == 0 && !fs::is_directory(path);
  return readable ? std::optional(process::read_file(path)) : std::nullopt;
}

flags::Files recipe_files() {
  flags::Files files{.read = read_if_there, .preset_dir = process::share_dir() / "presets"};
  std::error_code no_presets;
  for (const auto& entry : fs::directory_iterator(files.preset_dir, no_presets)) {
    if (entry.path().extension() == ".json") {
      files.presets.push_back(entry.path().stem());
    }
  }
  std::ranges::sort(files.presets);
  for (const probes::ReaderFormat& format : probes::reader_formats()) {
    files.formats.emplace_back(format.name);
  }
  return files;
}

bool has_shell_recipe(const ProjectOptions& options) {
  return !options.build_shell.empty() || !options.run_shell.empty();
}

std::string folder_name(const Project& project) {
  return project.is_outside_git() ? fs::current_path().filename().string() : project.repository().name();
}

flags::Recipe recipe_as_written(const Project& project) {
  const ProjectOptions& options = project.options();
  if (!options.run_profiler.empty() && options.run_profiler != "code" && options.run_shell.empty()) {
    throw Error("--profiler goes with --run", "in a recipe, give the benchmark a \"profiler\"");
  }
  if (has_shell_recipe(options)) {
    if (!options.recipe.empty()) {
      throw Error("--build and --run stand in for a recipe, but --recipe names one too", "leave out one of them");
    }
    flags::Recipe recipe =
        flags::shell_recipe(folder_name(project), unless_empty(options.build_shell), unless_empty(options.run_shell));
    for (const flags::Profiler profiler : {flags::Profiler::ncu, flags::Profiler::none}) {
      if (flags::to_string(profiler) == options.run_profiler) {
        recipe.benchmarks.front().benchmark.profiler = profiler;
      }
    }
    return recipe;
  }
  const fs::path path = project.recipe_path();
  const auto text = read_if_there(path);
  if (!text) {
    if (options.recipe.empty() && options.over.empty()) {
      std::ignore = project.repository();  // Being outside any is the likelier fault.
    }
    throw Error(fmt::format("cannot read the recipe {}: {}", path.string(),
                            fs::exists(path) ? "it is not a readable file" : "there is no such file"),
                "write one with `cubisect init`, name one with --recipe, or give --build and --run");
  }
  return flags::load_recipe(*text, path, recipe_files());
}

/// `--profiler code` turns any recipe into one that needs no GPU.
flags::Recipe load_recipe(const Project& project) {
  flags::Recipe recipe = recipe_as_written(project);
  for (flags::BenchmarkEntry& entry : recipe.benchmarks) {
    if (entry.benchmark.only_reads() || project.options().run_profiler == "code") {
      entry.benchmark = flags::for_reading(entry.benchmark);
    }
  }
  return recipe;
}

void learn_recipe_secrets(const flags::Recipe& recipe) {
  const auto learn = [](flags::Variables values) {
    // Of `"TOKEN": "{token}"`, the variable is the secret.
    std::erase_if(values,
                  [](const auto& entry) { return entry.second.starts_with('{') && entry.second.ends_with('}'); });
    learn_secrets(values);
  };
  learn(recipe.variables);
  learn_secrets_in(recipe.activate);
  for (const flags::Step& step : recipe.build) {
    learn(step.env);
  }
  for (const flags::BenchmarkEntry& entry : recipe.benchmarks) {
    learn(entry.benchmark.step.env);
  }
  for (const flags::Rule& rule : recipe.rules) {
    std::vector<flags::Case> cases = rule.cases;
    cases.push_back(rule.own);
    for (const flags::Case& each : cases) {
      learn(each.then.variables);
      learn(each.then.env);
    }
  }
}

}  // namespace

void learn_secrets_of(const flags::Plan& plan) {
  for (const flags::Step& step : plan.build) {
    learn_secrets(step.env);
  }
  learn_secrets(plan.benchmark.step.env);
}

std::vector<std::string> Project::arguments() const {
  std::vector<std::pair<std::string, std::string>> given{
      {"--repo", options_.repository},   {"--recipe", options_.recipe},         {"--build", options_.build_shell},
      {"--run", options_.run_shell},     {"--profiler", options_.run_profiler}, {"--db", options_.database},
      {"--work-dir", options_.work_dir}, {"--machine", options_.machine}};
  for (const std::string& setting : options_.settings) {
    given.emplace_back("--set", setting);
  }
  std::vector<std::string> words;
  for (const auto& [option, value] : given) {
    if (!value.empty()) {
      words.insert(words.end(), {option, without_secrets(value)});
    }
  }
  return words;
}

const git::Repository& Project::repository() const {
  if (!repository_ && !options_.over.empty() && is_outside_git()) {
    repository_.emplace(git::empty_repository(work_dir() / "no-repository"));
  } else if (!repository_) {
    repository_.emplace(options_.repository.empty() ? fs::current_path() : fs::path(options_.repository));
  }
  return *repository_;
}

bool Project::is_outside_git() const {
  return options_.repository.empty() && (!repository_ || !options_.over.empty()) &&
         !git::is_in_repository(fs::current_path());
}

bool Project::has_repository() const {
  try {
    return !repository().root().empty();
  } catch (const Error&) {
    if (!options_.repository.empty()) {
      throw;
    }
    return false;
  }
}

const flags::Recipe& Project::recipe() const {
  if (!recipe_) {
    recipe_ = load_recipe(*this);
    learn_recipe_secrets(*recipe_);
  }
  return *recipe_;
}

bool Project::has_recipe() const {
  return has_shell_recipe(options_) || !options_.recipe.empty() ||
         ((is_outside_git() || has_repository()) && fs::exists(recipe_path()));
}

fs::path Project::recipe_path() const {
  if (!options_.recipe.empty()) {
    return fs::absolute(options_.recipe).lexically_normal();
  }
  return (is_outside_git() ? fs::current_path() : repository().root()) / "cubisect.json";
}

flags::Settings Project::settings() const {
  flags::Settings settings = flags::parse_settings(options_.settings);
  if (!options_.over.empty()) {
    settings[options_.over] = std::string(any_value);
  }
  return settings;
}

std::string Project::name() const { return has_recipe() ? recipe().name : flags::safe_name(repository().name()); }

fs::path Project::database_path() const {
  if (const auto path = chosen_path(options_.database, "CUBISECT_DB")) {
    return *path;
  }
  if (!has_recipe() && !has_repository()) {
    throw Error(fmt::format("{} is in no git repository, so it has no database", fs::current_path().string()),
                "run cubisect inside your repository, or give --repo DIR or --db FILE");
  }
  const auto data = chosen_path("", "XDG_DATA_HOME");
  const auto home = chosen_path("", "HOME");
  if (!data && !home) {
    throw Error("the database has no default place, as neither XDG_DATA_HOME nor HOME is set", "give --db FILE");
  }
  return (data ? *data : *home / ".local/share") / "cubisect" / (name() + ".db");
}

fs::path Project::work_dir() const {
  const auto path = chosen_path(options_.work_dir, "CUBISECT_WORK_DIR");
  return path ? *path : recipe_dir() / ".cubisect";
}

std::optional<std::string> Project::machine_name() const {
  return options_.machine.empty() && has_recipe() ? recipe().machine : unless_empty(options_.machine);
}

std::vector<flags::Target> Project::targets() const {
  flags::check_settings(recipe(), settings());
  return flags::select_targets(recipe(), options_.benchmarks, options_.variants, settings());
}

const std::map<std::string, std::string>& Project::rule_commits() const {
  if (!rule_commits_) {
    std::map<std::string, std::string> commits;
    for (const auto& [rule, revision] : flags::named_revisions(recipe())) {
      const auto commit = repository().try_resolve(revision);
      if (!commit) {
        throw flags::missing_revision({rule, revision}, repository().is_shallow());
      }
      commits[revision] = *commit;
    }
    rule_commits_ = std::move(commits);
  }
  return *rule_commits_;
}

flags::Plan Project::plan(const std::string& commit, const flags::Target& target,
                          const flags::Settings& settings) const {
  flags::Plan plan = flags::plan(recipe(), RepositoryFacts(repository(), rule_commits(), commit), target.benchmark,
                                 target.variant, settings);
  learn_secrets_of(plan);
  return plan;
}

const Dependencies& Project::dependencies() const {
  if (!dependencies_) {
    dependencies_.emplace(repository(), recipe(), settings(), recipe_dir());
  }
  return *dependencies_;
}

void Project::require_pins(const std::vector<std::string>& commits) const {
  for (const flags::Dependency& dependency : dependencies().all()) {
    for (const flags::Target& target : targets()) {
      const auto plan_of = [&](const std::string& commit) { return plan(commit, target, settings()); };
      if (const auto faulty = dependencies().faulty(dependency, commits, plan_of); !faulty.empty()) {
        const Error& fault = *dependencies().version(dependency, faulty.front()).fault;
        throw Error(fault.problem, fault.remedy);
      }
    }
  }
}

Commit Project::commit_record(const std::string& commit) const {
  if (!tags_) {
    tags_.emplace();
    for (const git::Tag& tag : repository().tags()) {
      tags_->emplace(tag.commit, tag.name);
    }
  }
  git::CommitInfo info = repository().info(commit);
  Commit record{.hash = commit, .parents = std::move(info.parents), .date = info.time, .subject = info.subject};
  for (auto [tag, end] = tags_->equal_range(commit); tag != end; ++tag) {
    record.tags.push_back(tag->second);
  }
  return record;
}

}  // namespace cubisect
