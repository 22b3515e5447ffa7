#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/inspect/nvcc_command.hpp"
#include "harness/model/inspection.hpp"
#include "harness/workspace/build.hpp"

namespace cubisect::inspect {

/// All that it takes to compile a kernel again as one build did.
struct KernelSource {
  std::filesystem::path slot;
  flags::Step step;          ///< That compiled it, filled, and with the whole environment.
  std::string architecture;  ///< Of the card, or empty.
  /// The kernel's own file, any with a kernel of the same name, and under `-rdc`, those of the functions that it calls.
  std::vector<NvccCommand> files;

  [[nodiscard]] KernelSource moved_to(const std::filesystem::path& copy) const;
};

/// A command in the environment that the kernel was compiled in. It prints to `log` in `scratch`.
[[nodiscard]] process::ProcessSpec tool_spec(const KernelSource& source, const std::filesystem::path& folder,
                                             flags::Arguments command, const std::filesystem::path& scratch);

/// The few files of a slot's build that may define the kernel, the likeliest first.
[[nodiscard]] std::vector<KernelSource> possible_sources(const workspace::BuildRequest& request,
                                                         const workspace::BuiltSlot& built, const KernelSought& kernel);

/// Adds the file that defines a function which the last compile, in `scratch`, left to the linker. False for none.
[[nodiscard]] bool add_called_files(KernelSource& source, const std::filesystem::path& scratch);

/// The files in the slot that compiling it reads, relative to the slot. It only preprocesses.
[[nodiscard]] std::set<std::filesystem::path> files_read(const KernelSource& source,
                                                         const std::filesystem::path& scratch);

/// Makes a cubin of each file in `scratch`, or under `-rdc` one of them all. None if a file does not compile.
/// `__FILE__` may end up in the code, and has `known_as` in place of the slot.
[[nodiscard]] std::vector<std::filesystem::path> compile_cubins(const KernelSource& source,
                                                                const std::filesystem::path& known_as,
                                                                flags::Arguments options,
                                                                const std::filesystem::path& scratch);

/// A digest of the kernel's machine code: empty if the files lack the kernel, and none if they do not compile.
/// Writes only in `scratch`.
[[nodiscard]] std::optional<std::string> compile_kernel(const KernelSource& source, const KernelSought& kernel,
                                                        const std::filesystem::path& scratch);

}  // namespace cubisect::inspect
