#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <utility>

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

  void require_same_as_before(const StandIn& stand_in, const std::string& commit, const std::filesystem::path& slot);

  /// By the file that was used, and the place of the own one in a slot.
  std::map<std::pair<std::string, std::string>, PassedOver> passed_over_;
};

}  // namespace cubisect::workspace
