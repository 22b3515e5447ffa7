#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "harness/cli/catalogue.hpp"

namespace cubisect::cli {
namespace {

constexpr const char* description = R"(.SH DESCRIPTION
.B cubisect
builds commits of a git repository in private folders, runs them in interleaved pairs under a CUPTI probe, and says
which commit and kernel got slower, and why.
It only reads the repository, and keeps every measurement in SQLite.
A recipe,
.IR cubisect.json ,
says how to build and run each commit;
.B cubisect init
writes one.
.PP
Results go to standard output, and progress to standard error.
)";

constexpr const char* ending = R"(.SH EXIT STATUS
The first that applies:
.TP
.B 2
Wrong usage, recipe, repository or file.
.TP
.B 1
A regression, a wrong result, or a fault that a check found.
.TP
.B 3
It could not measure or decide.
.TP
.B 0
None of these.
.PP
A signal gives 128 plus its number.
.SH ENVIRONMENT
.TP
.BR CUBISECT_DB ", " CUBISECT_WORK_DIR
The defaults of \fB\-\-db\fR and \fB\-\-work\-dir\fR.
.TP
.B NO_COLOR
Turns colour and redrawing off.
.SH FILES
Under the prefix that cubisect is installed in:
.TP
.I share/doc/cubisect/README.md
The first page of the full manual.
.TP
.I share/cubisect/demo/run.sh
Makes a history with a planted slowdown, and finds it.
.SH SEE ALSO
.BR git\-bisect (1),
.BR sqlite3 (1)
)";

/// Text that roff prints as it is, so that an example can be pasted into a shell.
std::string roff(std::string_view text) {
  static const std::map<char, std::string_view> escapes{{'\\', "\\e"},  {'-', "\\-"},        {'\'', "\\(aq"},
                                                        {'"', "\\(dq"}, {'`', "\\(ga"},      {'^', "\\(ha"},
                                                        {'~', "\\(ti"}, {'\n', "\n.br\n\\&"}};
  std::string escaped = "\\&";
  for (const char letter : text) {
    escaped += escapes.contains(letter) ? escapes.at(letter) : std::string_view(&letter, 1);
  }
  return escaped;
}

std::string bold(std::string_view text) { return "\\fB" + roff(text) + "\\fR"; }
std::string italic(std::string_view text) { return "\\fI" + roff(text) + "\\fR"; }

std::string entry(const Option& option) {
  std::vector<std::string> forms;
  if (const std::string argument = argument_name(option); !argument.empty()) {
    forms.push_back(italic(argument));
  }
  for (const std::string& name : dashed_names(option)) {
    forms.push_back(bold(name) + (option.value_name.empty() ? "" : " " + italic(option.value_name)));
  }
  std::string help = option.help;
  if (!option.choices.empty()) {
    help += fmt::format("\nOne of: {}", fmt::join(option.choices, ", "));
  }
  return fmt::format(".TP\n{}\n{}\n", fmt::join(forms, ", "), roff(help));
}

std::string synopsis(const Usage& usage) {
  std::string line = bold("cubisect " + usage.name) + " [" + italic("OPTION") + "...]";
  for (const Option& option : usage.options) {
    if (const std::string argument = argument_name(option); !argument.empty()) {
      const bool repeats = std::holds_alternative<std::vector<std::string>*>(option.variable);
      const std::string shown = italic(argument) + (repeats ? "..." : "");
      line += option.required ? " " + shown : " [" + shown + "]";
    }
  }
  return line;
}

std::string section(const Usage& usage) {
  std::string text = fmt::format(".SS {}\n{}\n.PP\n{}.\n", roff(usage.name), synopsis(usage), roff(usage.summary));
  for (const Option& option : usage.options) {
    text += entry(option);
  }
  if (!usage.without.empty()) {
    text += fmt::format(".PP\nIt does not take {}.\n", roff(fmt::format("{}", fmt::join(usage.without, ", "))));
  }
  text += ".PP\nExamples:\n";
  for (const std::string& example : usage.examples) {
    text += fmt::format(".IP $ 2\n{}\n.PD 0\n", roff(example));
  }
  return text + ".PD\n";
}

/// The build runs this to write cubisect.1.
class Manual : public Command {
 public:
  Usage usage() override {
    return {.name = "manual",
            .summary = "Print the manual page in roff",
            .examples = {"cubisect manual | man -l -"},
            .hidden = true};
  }

  ExitStatus run(const CommonOptions& /*common*/) override {
    std::string page = fmt::format(".TH CUBISECT 1 \"\" \"{}\" \"User Commands\"\n.nh\n.ad l\n", version());
    page += fmt::format(".SH NAME\ncubisect \\- {}\n", purpose);
    page += fmt::format(".SH SYNOPSIS\n{0} {1} [{2}...]\n.br\n{0} [{1}] {3}\n.br\n{0} {4}\n", bold("cubisect"),
                        italic("COMMAND"), italic("OPTION"), bold("--help"), bold("--version"));
    page += description;
    page += ".SH COMMANDS\n";
    for (const Listed& listed : commands_in_help_order()) {
      if (!listed.usage.hidden) {
        page += section(listed.usage);
      }
    }
    page += ".SH COMMON OPTIONS\nEvery command takes these, unless it says otherwise or has one of the same name.\n";
    ProjectOptions project;
    std::string format;
    for (const Option& option : common_options(project, format)) {
      page += entry(option);
    }
    print(page + ending);
    return ExitStatus::ok;
  }
};

const Registered<Manual> manual_command;

}  // namespace
}  // namespace cubisect::cli
