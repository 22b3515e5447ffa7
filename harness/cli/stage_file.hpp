#pragma once

#include <string>

#include "flags/step.hpp"
#include "harness/cli/command.hpp"
#include "probes/profile.hpp"

namespace cubisect::cli {

/// `profile --stages FILE`.
class StageFile {
 public:
  void add_to(Usage& usage);
  /// Throws now for what would otherwise show only after the run.
  void check(const flags::Benchmark& benchmark) const;
  void write(const probes::Profile& profile) const;

 private:
  std::string path_;
};

}  // namespace cubisect::cli
