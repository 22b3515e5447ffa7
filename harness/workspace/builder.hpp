#pragma once

#include "harness/git/repository.hpp"
#include "harness/workspace/fingerprint.hpp"
#include "harness/workspace/site.hpp"
#include "harness/workspace/slot_pool.hpp"

namespace cubisect::workspace {

/// The value of `{jobs}`; 0 asks for one on each core.
[[nodiscard]] std::string jobs_for(int wanted);

/// The commit of a side with a patch, and the clones of its mounts, are known only to whoever asked for it, which may
/// be another process.
void make_commit(const git::Repository& repository, const BuildRequest& request);

/// Builds on this machine, in slots that its caller has chosen and holds. Faults of the disk are std::system_errors.
class Builder {
 public:
  /// The work folder has been claimed, and its path is the one that claiming gave.
  Builder(const git::Repository& repository, Options options);

  [[nodiscard]] const Options& options() const { return options_; }

  /// What a slot with this build would be stamped with, but for its `site`.
  [[nodiscard]] Stamp stamp_for(const BuildRequest& request);

  /// Whether this site, and the outside files that the build read, are what the slot was built with.
  [[nodiscard]] bool confirm(Slot& slot, const BuildRequest& request);

  /// A stretch that ends well, and reaches past the last step, stamps the slot with this site.
  [[nodiscard]] BuildResult build(Slot& slot, const BuildRequest& request, Stamp stamp, const StepRange& stretch,
                                  const OnStep& on_step = {});

  /// Makes a stamped slot ready to run from.
  [[nodiscard]] std::variant<BuiltSlot, Failure> hand_out(Slot& slot, const BuildRequest& request);

  /// What the Plan would be built with. Needs no build, and is asked of the system once.
  [[nodiscard]] Toolchain toolchain(const flags::Plan& plan) { return site_.toolchain(plan); }

 private:
  [[nodiscard]] flags::Places places_in(const std::filesystem::path& slot, const BuildRequest& request = {}) const;

  const git::Repository& repository_;
  Options options_;
  OutsideFiles outside_;
  Site site_;
};

}  // namespace cubisect::workspace
