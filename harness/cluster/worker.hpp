#pragma once

#include <filesystem>

namespace cubisect::cluster {

/// Carries out the order in a job's folder, and leaves its results there. Opens no database.
void work(const std::filesystem::path& folder);

}  // namespace cubisect::cluster
