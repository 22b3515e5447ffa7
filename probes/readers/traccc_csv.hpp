#pragma once

#include <string>
#include <vector>

#include "probes/readers/readers.hpp"

namespace cubisect::probes {

struct CommitRuns {
  std::string commit;  ///< A whole hash; empty where the file names none.
  std::vector<Profile> runs;
};

/// Reads the CSV that traccc's benchmark script keeps, with its commits in the file's order, or the one that its
/// parse_profile.py writes for a single profile. Unlike other formats, it can hold many commits.
/// Where a commit has a kernel a second time, that belongs to another run.
[[nodiscard]] std::vector<CommitRuns> read_traccc_csv(const Source& source);

}  // namespace cubisect::probes
