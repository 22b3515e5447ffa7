#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "harness/model/inspection.hpp"
#include "harness/model/listing.hpp"
#include "harness/workspace/build.hpp"

namespace cubisect::inspect {

/// The kernel's instances in a cubin, as yet without their functions.
[[nodiscard]] std::vector<ListedKernel> instances_in(std::string_view cubin, const KernelSought& kernel);

/// Compiles the kernel's file again as the slot's build did, but with line tables, and has nvdisasm list it.
/// Writes only in `scratch`. Throws an Error that says why there is no listing.
[[nodiscard]] Listing list_kernel(const workspace::BuildRequest& request, const workspace::BuiltSlot& built,
                                  const KernelSought& kernel, const std::filesystem::path& scratch);

}  // namespace cubisect::inspect
