#pragma once

#include <filesystem>

#include "harness/git/snapshot.hpp"

namespace cubisect::workspace {

enum class Strays { remove, keep };

/// Makes `source` hold the snapshot's files. A file is spared only if it has the right content according to
/// `manifest`, which the last call wrote, and nothing has touched it since. Strays are what builds and runs added.
void lay_out(const git::Snapshot& snapshot, const std::filesystem::path& source, const std::filesystem::path& manifest,
             Strays strays);

}  // namespace cubisect::workspace
