#pragma once

#include <filesystem>

namespace cubisect::workspace {

/// Whether two files of one name look like versions of one thing, as against two projects' `config.h` or `libutil.a`.
/// Libraries are compared by the symbols that they define, and any other file by the names in its code.
[[nodiscard]] bool look_alike(const std::filesystem::path& one, const std::filesystem::path& other);

}  // namespace cubisect::workspace
