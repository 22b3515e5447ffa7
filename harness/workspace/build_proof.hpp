#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "harness/process/file_log.hpp"
#include "harness/workspace/build.hpp"
#include "harness/workspace/stand_ins.hpp"

namespace cubisect::workspace {

/// Proves by their trails that the builds of one command compiled their slots' code.
class BuildProof {
 public:
  /// Throws an Error if the build took a file of the user's checkout in place of the slot's. Likewise for an installed
  /// header or library, once two commits are seen to differ in their own: until then it cannot mislead.
  void require_own_sources(const BuildRequest& request, const BuiltSlot& slot);
  /// The latter for what a run loaded, or compiled as it went. It takes the run's resolved uses.
  void require_own_code(const BuildRequest& request, const BuiltSlot& slot, process::FileUses uses);

 private:
  /// The slot's own file, in the first commit that was seen to pass it over.
  struct PassedOver {
    std::string commit;
    std::string state;
    std::string used_state;
    bool looks_alike = false;
  };

  /// An outside file, since the first commit that used it as it is now.
  struct Shared {
    std::string commit;
    std::string state;
    std::set<std::string> sources;  ///< Of a binary of the project's: all that any commit has of them.
    std::string known_by;
  };

  void require_no_stand_ins(const std::vector<StandIn>& stand_ins, const process::FileUses& uses,
                            const std::string& commit, const BuiltSlot& slot);
  void require_same_as_before(const StandIn& stand_in, const std::string& commit, const BuiltSlot& slot);
  /// Comparing a binary's sources one by one misses those that came, went or moved, and the options to compile them.
  void require_same_making(const std::string& used, const std::string& commit, const BuiltSlot& slot) const;

  /// By the file that was used, and the place of the own one in a slot.
  std::map<std::pair<std::string, std::string>, PassedOver> passed_over_;
  std::map<std::string, Shared> shared_;
};

}  // namespace cubisect::workspace
