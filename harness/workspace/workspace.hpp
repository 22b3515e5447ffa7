#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "flags/places.hpp"
#include "harness/git/repository.hpp"
#include "harness/workspace/build.hpp"

namespace cubisect::workspace {

struct Options {
  std::filesystem::path work_dir;
  std::filesystem::path recipe_dir;
  std::size_t slots = 6;  ///< Exceeded only while all are pinned.
  int jobs = 1;
  bool incremental = false;                 ///< The recipe's.
  std::vector<flags::Arguments> toolchain;  ///< The recipe's.
  /// Told once, with its pid, host and command line, if another cubisect holds the workspace.
  std::function<void(const std::string& holder)> on_wait;
};

/// A finished build. Its slot is left alone for as long as this object, or a copy of it, lives.
struct BuiltSlot {
  flags::Places places;     ///< All but `probe`, `trace_dir` and `scratch`, which belong to a run.
  Environment environment;  ///< Ours after `activate`: what the benchmark's own `env` is added to.
  Toolchain toolchain;
  bool built_now = false;
  std::vector<StepRecord> steps;  ///< Empty unless it was built now.
  std::shared_ptr<const void> pin;
};

/// The pool of slots in a work folder, held against other processes for as long as this object lives.
class Workspace {
 public:
  /// Makes the folder, and waits for its lock. Refuses a repository that cannot be built from, before it writes.
  Workspace(const git::Repository& repository, Options options);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  /// The slot that holds this content, build Plan, outside files and toolchain; built first if none does.
  [[nodiscard]] std::variant<BuiltSlot, BuildFailure> build(const BuildRequest& request, const OnStep& on_step = {});

  /// Whether `build` would find it ready.
  [[nodiscard]] bool has(const BuildRequest& request);

  /// Slots are reused least recently used first, but those with these content keys last. Replaces the earlier set.
  void keep(std::set<std::string> content_keys);

  /// What the Plan would be built with. Needs no build, and is asked of the system once.
  [[nodiscard]] Toolchain toolchain(const flags::Plan& plan);

  /// Absolute. The workspace's own names in it are `slots`, `logs`, `cache`, `site` and `lock`.
  [[nodiscard]] const std::filesystem::path& directory() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cubisect::workspace
