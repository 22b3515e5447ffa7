#pragma once

#include <filesystem>
#include <vector>

#include "harness/inspect/disassembly.hpp"
#include "harness/model/listing.hpp"
#include "harness/process/process.hpp"

namespace cubisect::inspect {

/// What nvdisasm prints, which goes through the file `output`. `spec` gives its environment.
std::string run_nvdisasm(const std::vector<std::string>& arguments, process::ProcessSpec spec,
                         const std::filesystem::path& output);

/// Has nvdisasm list these kernels of a cubin, and adds them to the listing. It runs with the variables and in the
/// folder of `tool`, and writes beside the cubin. Throws an Error that says why it cannot.
void add_instructions(const std::filesystem::path& cubin, std::vector<ListedKernel> instances,
                      process::ProcessSpec tool, const OwnPath& own_path, Listing& listing);

}  // namespace cubisect::inspect
