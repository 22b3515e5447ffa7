#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "harness/process/file_log.hpp"
#include "harness/workspace/build.hpp"
#include "harness/workspace/build_proof.hpp"
#include "harness/workspace/strays.hpp"

namespace cubisect::workspace {

/// Proves that one benchmark runs one slot's code. Its first run is logged. If that took a library, program or module
/// from elsewhere, the search paths are bent towards the slot's, and the run is taken again. Later runs get just those.
class RunProof {
 public:
  /// The Plan's benchmark for the next run. Call `accepts` when that has ended.
  [[nodiscard]] flags::Benchmark arrange(const BuildRequest& request, const BuiltSlot& slot);
  /// False if the run must be discarded and taken again. Throws an Error if the slot's code cannot be made to run.
  [[nodiscard]] bool accepts(const BuildRequest& request, const BuiltSlot& slot, BuildProof& across_commits);

  /// Throws an Error if a file that the run uses has been overwritten by another slot's build.
  void require_own_outputs(const BuildRequest& request, const BuiltSlot& slot) const;

  /// The first file that was made to yield to the slot's.
  [[nodiscard]] const std::optional<Stray>& redirected() const { return redirected_; }
  [[nodiscard]] bool is_partial() const { return partial_; }
  /// What the run showed of its surroundings.
  [[nodiscard]] const Environment& environment() const { return environment_; }

 private:
  /// Returns whether that is news.
  bool redirect(const Stray& stray, const std::filesystem::path& slot);

  std::optional<Stray> redirected_;
  bool settled_ = false;
  bool partial_ = false;
  std::optional<process::FileLog> log_;
  std::map<std::string, std::vector<std::string>> search_first_;  ///< Folders, by the variable that lists them.
  std::set<std::string> packages_;                                ///< The lines of each for sitecustomize.py.
  std::set<std::string> outside_;
  Environment environment_;
};

}  // namespace cubisect::workspace
