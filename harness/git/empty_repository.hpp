#pragma once

#include <filesystem>

// Builds and results need a commit, even where there is no source.
namespace cubisect::git {

/// True too for a repository that cannot be opened.
[[nodiscard]] bool is_in_repository(const std::filesystem::path& folder);

/// Makes `folder` a bare repository, unless it is there, and returns it. Its one commit has no files, and always the
/// same hash.
[[nodiscard]] std::filesystem::path empty_repository(const std::filesystem::path& folder);

}  // namespace cubisect::git
