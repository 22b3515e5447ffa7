#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "harness/project/options.hpp"
#include "harness/report/table.hpp"

namespace cubisect::cli {

enum class ExitStatus { ok = 0, regression = 1, usage = 2, undecided = 3 };

/// A flag, an option or an argument, and the variable that it fills.
struct Option {
  /// "-j,--jobs"; a name without dashes, such as "REV", is an argument. Values are checked to be of the variable's
  /// type and numbers not to be negative; a bool is a flag, and a vector may repeat.
  std::string names;
  std::string value_name;  ///< An argument with one like "--NAME" may itself start with dashes.
  std::string help;
  std::variant<bool*, std::string*, std::vector<std::string>*, int*, double*, std::optional<int>*,
               std::optional<double>*>
      variable;
  bool required = false;
  std::vector<std::string> choices;  ///< If not empty, the only values allowed.
};

struct Usage {
  std::string name;  ///< "sweep", or "flags show" for a command inside a group.
  std::string summary;
  std::vector<std::string> examples;
  std::vector<Option> options;       ///< One named like a common option replaces it.
  std::vector<std::string> without;  ///< Common options that it has no use for, and so refuses.
  bool hidden = false;               ///< For cubisect's own use: left out of the help, the manual and completion.
};

/// For `Usage::without`.
inline const std::vector<std::string> target_options{"--benchmark", "--variant", "--set"};
inline const std::vector<std::string> series_options{"--benchmark", "--variant", "--set", "--machine"};

/// What every command takes.
struct CommonOptions {
  ProjectOptions project;
  report::Format format = report::Format::table;
};

/// Describes itself as data, so that only one file has to compile the command-line parser.
class Command {
 public:
  virtual ~Command() = default;
  [[nodiscard]] virtual Usage usage() = 0;
  /// Prints results on standard output, and throws what `main` should report.
  [[nodiscard]] virtual ExitStatus run(const CommonOptions& common) = 0;
};

[[nodiscard]] std::vector<std::unique_ptr<Command>>& commands();

/// Each command's file ends with `const Registered<ItsCommand> its_command;`.
template <typename Concrete>
struct Registered {
  Registered() { commands().push_back(std::make_unique<Concrete>()); }
};

/// Writes a result to standard output; throws if it cannot.
void print(const std::string& result);

/// Writes a line for the user to standard error, made safe for a terminal.
void tell(const std::string& message);

}  // namespace cubisect::cli
