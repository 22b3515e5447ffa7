#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>

namespace cubisect {

enum class ErrorKind {
  input,  ///< A command line, recipe, repository or file is wrong: exit status 2.
  site,   ///< The machine keeps us from our work: exit status 3, and no commit is blamed.
};

/// A fault that the user can mend. `main` prints it once: the thing and the cause, then the remedy on its own line.
struct Error : std::runtime_error {
  Error(const std::string& problem, const std::string& remedy, ErrorKind kind = ErrorKind::input)
      : std::runtime_error(without_nul(problem + "\n  " + remedy)),
        kind(kind),
        problem(without_nul(problem)),
        remedy(without_nul(remedy)) {}

  ErrorKind kind;
  std::string problem;
  std::string remedy;

 private:
  /// Errors quote files, and what() would end at such a byte.
  [[nodiscard]] static std::string without_nul(std::string text) {
    std::ranges::replace(text, '\0', '?');
    return text;
  }
};

[[nodiscard]] inline Error site_error(const std::string& problem, const std::string& remedy) {
  return {problem, remedy, ErrorKind::site};
}

/// A signal asked us to stop: exit status 128 plus its number.
struct Interrupted : std::runtime_error {
  explicit Interrupted(int number) : std::runtime_error("interrupted"), signal(number) {}
  int signal;
};

}  // namespace cubisect
