#pragma once

#include <stdexcept>
#include <string>

namespace cubisect::db {

/// The database cannot be used, or a query is wrong. The text is the thing and the cause, then the remedy.
class Error : public std::runtime_error {
 public:
  Error(const std::string& problem, const std::string& remedy) : std::runtime_error(problem + "\n  " + remedy) {}
};

}  // namespace cubisect::db
