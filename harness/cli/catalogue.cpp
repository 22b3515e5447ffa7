#include "harness/cli/catalogue.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <sstream>

namespace cubisect::cli {
namespace {

constexpr std::array<std::string_view, 18> help_order{"init",    "doctor", "profile", "sweep",   "compare", "bisect",
                                                      "explain", "build",  "show",    "history", "changes", "query",
                                                      "report",  "flags",  "import",  "export",  "gc",      "device"};

const std::map<std::string, std::string> group_summaries{
    {"flags", "Explain, verify and extend the flag table"},
    {"device", "The GPU's own health and bandwidth"},
};

std::vector<std::string> names_of(const Option& option, bool dashed) {
  std::vector<std::string> names;
  std::istringstream all(option.names);
  for (std::string name; std::getline(all, name, ',');) {
    if (name.starts_with('-') == dashed) {
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace

std::string version() { return "cubisect " CUBISECT_VERSION; }

std::vector<Listed> commands_in_help_order() {
  std::vector<Listed> all;
  for (const auto& command : commands()) {
    all.push_back({command->usage(), command.get()});
  }
  std::ranges::sort(all, {}, [](const Listed& listed) {
    const std::string& name = listed.usage.name;
    return std::pair(std::ranges::find(help_order, name.substr(0, name.find(' '))), name);
  });
  return all;
}

std::string group_summary(const std::string& group) { return group_summaries.at(group); }

std::vector<Option> common_options(ProjectOptions& project, std::string& format) {
  return {
      {"--repo", "DIR", "The repository (default: the one that holds this folder)", &project.repository},
      {"--recipe", "FILE", "The recipe (default: cubisect.json at the repository's root)", &project.recipe},
      {"--build", "SHELL", "In place of a recipe: how to build", &project.build_shell},
      {"--run", "SHELL", "In place of a recipe: what to measure", &project.run_shell},
      {.names = "--profiler",
       .value_name = "NAME",
       .help = "What measures --run (default: cupti); none needs no GPU; code, also with a recipe, reads machine code",
       .variable = &project.run_profiler,
       .choices = {"cupti", "ncu", "none", "code"}},
      {"--db", "FILE", "The database (default: $CUBISECT_DB, or $XDG_DATA_HOME/cubisect/NAME.db)", &project.database},
      {"--work-dir", "DIR", "For builds and logs (default: $CUBISECT_WORK_DIR, or .cubisect beside the recipe)",
       &project.work_dir},
      {"--benchmark", "NAME", "Only this benchmark; may repeat", &project.benchmarks},
      {"--variant", "NAME=VALUE,...", "Only the variants that have these values; may repeat", &project.variants},
      {"--set", "NAME=VALUE", "Set one of the recipe's variables; may repeat", &project.settings},
      {"--machine", "NAME", "The machine's name in the results (default: its GPU and CPU model)", &project.machine},
      {.names = "--format",
       .value_name = "FORMAT",
       .help = "How to print the result",
       .variable = &format,
       .choices = {"table", "json", "csv", "markdown"}},
  };
}

std::vector<std::string> dashed_names(const Option& option) { return names_of(option, true); }

std::string argument_name(const Option& option) {
  const auto names = names_of(option, false);
  return names.empty() ? "" : names.front();
}

std::vector<Option> all_options(const Usage& usage, const std::vector<Option>& common) {
  std::vector<Option> all = usage.options;
  for (const Option& option : common) {
    if (std::ranges::count(usage.options, option.names, &Option::names) == 0 &&
        std::ranges::count(usage.without, option.names) == 0) {
      all.push_back(option);
    }
  }
  return all;
}

}  // namespace cubisect::cli
