#pragma once

#include <stdexcept>
#include <string>

namespace cubisect::flags {

/// A fault in a recipe, or in what was asked of it: the thing and the cause, then the remedy on its own line.
class Error : public std::runtime_error {
 public:
  Error(const std::string& problem, const std::string& remedy) : std::runtime_error(problem + "\n  " + remedy) {}
};

}  // namespace cubisect::flags
