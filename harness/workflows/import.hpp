#pragma once

#include <string>
#include <vector>

#include "db/records.hpp"
#include "flags/step.hpp"
#include "harness/workflows/project.hpp"

namespace cubisect::workflows {

struct ImportRequest {
  std::string format;
  std::string file;
  std::string revision;
  flags::Benchmark benchmark;  ///< Gives the series its name, and says how kernels are grouped and cut into events.
  std::string variant;
};

/// Fills in the benchmark and variant: the recipe's that --benchmark names, or its only one. Otherwise the benchmark
/// is just a name, by default the format's.
[[nodiscard]] ImportRequest import_request(const Project& project, const std::string& format, const std::string& file,
                                           const std::string& revision);

struct Imported {
  db::Series series;
  std::string commit;
  std::size_t runs = 0;
  std::size_t new_runs = 0;
  std::vector<std::string> warnings;
};

/// Reads the whole file before it stores anything. Figures that the commit already has are not stored again.
[[nodiscard]] Imported import_file(const Project& project, const ImportRequest& request);

}  // namespace cubisect::workflows
