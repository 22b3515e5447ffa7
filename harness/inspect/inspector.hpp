#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "harness/model/inspection.hpp"
#include "harness/workspace/build.hpp"

namespace cubisect::inspect {

/// Asks where a kernel's code changes along a row of commits. Plain data, so that it can travel to another machine.
struct InspectRequest {
  KernelSought kernel;
  std::vector<workspace::BuildRequest> commits;  ///< The oldest first.
  double build_seconds = 0;                      ///< To build and run one commit, which is what compiles may save.
  bool wants_codes = false;  ///< Of all commits, which then need be in no order, in place of where the code changes.
};

/// Is told what is about to be done, and says whether there is time for it.
using MayGoOn = std::function<bool(const std::string& activity)>;

/// What was learnt by compiling the first and the last commit, which the next request with those need not repeat.
struct KnownEnds;

/// Compiles the kernel's file at some of the commits, side by side. The slots hold the builds of the first and the
/// last, and are only read. Faults of the disk are std::system_errors.
[[nodiscard]] Inspection inspect_kernel(const InspectRequest& request, const workspace::BuiltSlot& first,
                                        const workspace::BuiltSlot& last, const workspace::Options& options,
                                        const MayGoOn& may_go_on, std::shared_ptr<KnownEnds>& known);

}  // namespace cubisect::inspect
