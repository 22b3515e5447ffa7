#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cubisect::flags {

/// In `{source}`. It holds a folder for each dependency that a Plan names.
inline constexpr std::string_view dependency_folder = ".cubisect-deps/";

/// Another repository, whose version a file of the project names.
struct Dependency {
  std::string name;
  std::string repository;             ///< The user's clone, as the recipe wrote it; empty for none.
  std::string pinned_by;              ///< The dependency that has the pin's file; empty for the project itself.
  std::string path;                   ///< Of that file.
  std::string regex;                  ///< Its one group is the version.
  std::vector<std::string> checkout;  ///< Globs of the files that a slot gets; empty for all.

  /// Where its files lie in `{source}`.
  [[nodiscard]] std::string folder() const { return std::string(dependency_folder) + name; }
  /// Where the pin's file does.
  [[nodiscard]] std::string pin_file() const {
    return pinned_by.empty() ? path : std::string(dependency_folder) + pinned_by + '/' + path;
  }
};

}  // namespace cubisect::flags
