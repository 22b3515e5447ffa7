#include "harness/cli/parser.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <map>

#include "harness/base/error.hpp"
#include "harness/cli/catalogue.hpp"

namespace cubisect::cli {
namespace {

const std::map<std::string, report::Format> formats{{"table", report::Format::table},
                                                    {"json", report::Format::json},
                                                    {"csv", report::Format::csv},
                                                    {"markdown", report::Format::markdown}};

std::string complain_unless_amount(const std::string& text) {
  double value = 0;
  const bool fits = CLI::detail::lexical_cast(text, value) && std::isfinite(value) && value >= 0;
  return fits ? "" : "\"" + text + "\" is not a number of 0 or more";
}

struct OptionAdder {
  CLI::App& app;
  const Option& option;

  CLI::Option* operator()(bool* flag) const { return app.add_flag(option.names, *flag, option.help); }
  CLI::Option* operator()(std::string* text) const { return app.add_option(option.names, *text, option.help); }
  CLI::Option* operator()(std::vector<std::string>* texts) const {
    // One value for each mention of an option, or it would swallow the arguments after it.
    return app.add_option(option.names, *texts, option.help)->allow_extra_args(!option.names.starts_with('-'));
  }
  template <typename Number>
  CLI::Option* operator()(Number* number) const {
    return app.add_option(option.names, *number, option.help)->check(complain_unless_amount);
  }
};

bool is_foreign_option(const Option& option) { return option.value_name.starts_with("--"); }

/// Lets an argument be another program's option, as in `flags find --deterministic`.
void take_unknown_option(CLI::App& app, CLI::Option& argument, std::string& text) {
  argument.required(false);
  app.allow_extras()->callback([&] {
    std::vector<std::string> rest = app.remaining();
    std::erase(rest, "--");
    if (text.empty() && rest.size() == 1) {
      text = rest.front();
    } else if (!rest.empty()) {
      throw CLI::ExtrasError(rest);
    } else if (text.empty()) {
      throw CLI::RequiredError(argument.get_name());
    }
  });
}

CLI::Option* add(CLI::App& app, const Option& option) {
  CLI::Option* added = std::visit(OptionAdder{app, option}, option.variable)->required(option.required);
  if (is_foreign_option(option)) {
    take_unknown_option(app, *added, *std::get<std::string*>(option.variable));
  }
  if (!std::holds_alternative<bool*>(option.variable)) {
    added->type_name(option.value_name);
  }
  if (option.value_name == "PERCENT") {
    added->transform([](const std::string& text) { return text.substr(0, text.find_last_not_of("% ") + 1); });
  }
  if (!option.choices.empty()) {
    added->check(CLI::IsMember(option.choices));
  }
  return added;
}

CLI::App& add_command(CLI::App& root, const Usage& usage) {
  CLI::App* parent = &root;
  const auto space = usage.name.find(' ');
  if (space != std::string::npos) {
    const std::string group = usage.name.substr(0, space);
    const auto known = root.get_subcommands([&](const CLI::App* app) { return app->get_name() == group; });
    parent = known.empty() ? root.add_subcommand(group, group_summary(group)) : known.front();
  }
  CLI::App& app = *parent->add_subcommand(usage.name.substr(space + 1), usage.summary);
  if (usage.hidden) {
    app.group("");
  }
  return app;
}

bool takes_unknown_option(const Usage& usage) { return std::ranges::any_of(usage.options, is_foreign_option); }

void add_options(CLI::App& app, const Usage& usage, const std::vector<Option>& common) {
  for (std::size_t count = 0; const Option& option : all_options(usage, common)) {
    CLI::Option* added = add(app, option);
    if (++count > usage.options.size()) {
      added->group("Common options");
    }
  }
  // Declared, so that the error names them, and not the word after their value.
  for (const Option& option : common) {
    if (std::ranges::count(usage.without, option.names) > 0 && !takes_unknown_option(usage)) {
      add(app, option)->group("");
    }
  }
  std::string footer = "Examples:";
  for (const std::string& example : usage.examples) {
    footer += "\n  " + example;
  }
  app.footer(footer);
}

/// The innermost command or group on the command line, and the words that lead to it.
std::pair<const CLI::App*, std::string> chosen(const CLI::App& root) {
  const CLI::App* app = &root;
  std::string words = root.get_name();
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    words += " " + app->get_name();
  }
  return {app, words};
}

}  // namespace

std::optional<Invocation> parse(int count, const char* const* arguments) {
  Invocation invocation;
  std::string format = "table";
  const auto common = common_options(invocation.common.project, format);

  CLI::App root(std::string(purpose) + ".", "cubisect");
  root.set_version_flag("--version", version());
  root.require_subcommand(0, 1);
  for (const Option& option : common) {
    add(root, option)->group("");
  }
  std::map<const CLI::App*, Command*> by_app;
  for (const auto& [usage, command] : commands_in_help_order()) {
    CLI::App& app = add_command(root, usage);
    by_app[&app] = command;
    // Declaring every command's options would take longer than most queries do.
    if (std::find(arguments, arguments + count, app.get_name()) != arguments + count) {
      add_options(app, usage, common);
    }
  }
  root.footer("`cubisect COMMAND --help` gives a command's options and examples.");

  try {
    root.parse(count, arguments);
  } catch (const CLI::Success& request) {
    root.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Error(error.what(), "see `" + chosen(root).second + " --help`");
  }
  const auto [app, words] = chosen(root);
  if (!by_app.contains(app)) {
    throw Error("`" + words + "` needs a command", "`" + words + " --help` lists them");
  }
  invocation.command = by_app.at(app);
  for (const std::string& name : invocation.command->usage().without) {
    const CLI::Option* own = app->get_option_no_throw(name);
    if (root.count(name) > 0 || (own != nullptr && own->count() > 0)) {
      throw Error(fmt::format("`{}` has no use for {}", words, name), "leave it out");
    }
  }
  // The readers of results have a --profiler of their own, which must still say what measures --run.
  ProjectOptions& project = invocation.common.project;
  if (const CLI::Option* profiler = app->get_option_no_throw("--profiler");
      profiler != nullptr && profiler->count() > 0 &&
      (!project.run_shell.empty() || profiler->as<std::string>() == "code")) {
    project.run_profiler = profiler->as<std::string>();
  }
  invocation.common.format = formats.at(format);
  return invocation;
}

}  // namespace cubisect::cli
