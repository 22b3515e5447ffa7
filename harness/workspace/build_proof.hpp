#pragma once

#include "harness/process/file_log.hpp"
#include "harness/workspace/build.hpp"
#include "harness/workspace/stand_in_history.hpp"

namespace cubisect::workspace {

/// Proves by their trails that the builds of one command compiled their slots' code.
class BuildProof {
 public:
  /// Throws an Error if the build took a file of the user's checkout in place of the slot's. Likewise for an installed
  /// header or library, once two commits are seen to differ in their own: until then it cannot mislead.
  void require_own_sources(const BuildRequest& request, const BuiltSlot& slot);
  /// The latter for what a run loaded, or compiled as it went. It takes the run's resolved uses.
  void require_own_code(const BuildRequest& request, const BuiltSlot& slot, process::FileUses uses);
  /// For a commit that is measured alone, whose results will stand beside those of earlier commands.
  void require_same_as_stored(const BuiltSlot& slot) { history_.require_same_as_stored(slot); }

 private:
  StandInHistory history_;
};

}  // namespace cubisect::workspace
