#pragma once

#include <filesystem>
#include <vector>

#include "harness/measure/progress.hpp"

namespace cubisect::cluster {

/// The folders of the jobs that are still on record in a work folder, sorted.
[[nodiscard]] std::vector<std::filesystem::path> job_folders(const std::filesystem::path& work_dir);

/// Cancels the Slurm jobs that a killed cubisect left, and waits until they are gone. Their results stay.
/// The caller holds the work folder's lock.
void cancel_jobs_left(const std::filesystem::path& work_dir, measure::Progress& progress);

}  // namespace cubisect::cluster
