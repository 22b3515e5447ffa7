#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "harness/process/file_log.hpp"
#include "harness/workspace/build.hpp"
#include "harness/workspace/stand_ins.hpp"

namespace cubisect::workspace {

/// Throws an Error once two commits have used one stand-in, and differ in what it stands for.
class StandInHistory {
 public:
  /// Takes in a build or a run, with its absolute uses.
  void add(const std::vector<StandIn>& stand_ins, const process::FileUses& uses, const std::string& commit,
           const BuiltSlot& slot);
  /// Sets what was added against what earlier commands left in the work folder, and leaves it there in turn.
  void require_same_as_stored(const BuiltSlot& slot);

 private:
  /// The slot's own file, in the first commit that was seen to pass it over.
  struct PassedOver {
    std::string commit;
    std::string state;
    std::string used_state;
    bool looks_alike = false;
    bool is_rewritten = false;
  };

  /// An outside file, since the first commit that used it as it is now.
  struct OutsideFile {
    std::string commit;
    std::string state;
    std::set<std::string> sources;  ///< Of a binary of the project's: all that any commit has of them.
    std::string known_by;
  };

  void require_same_as_before(const StandIn& stand_in, const std::string& commit, const BuiltSlot& slot);
  /// Comparing a binary's sources one by one misses those that came, went or moved, and the options to compile them.
  void require_same_making(const std::string& used, const std::string& commit, const BuiltSlot& slot) const;
  void reconcile(const std::string& used, const BuiltSlot& slot) const;

  /// By the file that was used, and the place of the own one in a slot.
  std::map<std::pair<std::string, std::string>, PassedOver> passed_over_;
  std::map<std::string, OutsideFile> outside_;
  std::set<std::string> unstored_;
};

}  // namespace cubisect::workspace
