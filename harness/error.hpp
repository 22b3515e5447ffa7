#pragma once

#include <stdexcept>
#include <string>

namespace cubisect {

/// A fault that the user can mend. `main` prints it once: the thing and the cause, then the remedy on its own line.
class Error : public std::runtime_error {
 public:
  Error(const std::string& problem, const std::string& remedy) : std::runtime_error(problem + "\n  " + remedy) {}
};

/// Wrong usage, repository or file: exit status 2.
class UsageError : public Error {
  using Error::Error;
};

/// The machine, not a commit, keeps us from measuring: exit status 3, and no failure is stored.
class SiteError : public Error {
  using Error::Error;
};

/// A signal asked us to stop: exit status 128 plus its number.
class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(int number) : std::runtime_error("interrupted"), signal(number) {}
  int signal;
};

}  // namespace cubisect
