#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probes/profile.hpp"

namespace cubisect::probes {

/// What a kernel's machine code for one architecture takes. With -rdc, the functions that it can call count too.
struct KernelResources {
  std::string arch;  ///< Such as "sm_90a".
  std::string symbol;
  bool is_linked = true;  ///< An object of -rdc does not yet know what its calls need.
  std::uint32_t registers = 0;
  std::uint32_t stack_bytes = 0;
  std::uint64_t shared_bytes = 0;  ///< Static, and without what the driver reserves.
  std::uint64_t most_threads = 0;  ///< In a block, by its launch bounds; 0 if it has none.
  /// Moved by all the instructions that the compiler marks as spills or refills, as it does from CUDA 12.8 on.
  std::optional<std::uint64_t> spill_bytes;
  std::optional<std::uint64_t> instructions;  ///< Without the padding at the end. None before sm_70.
  bool beside_marks = false;                  ///< Its cubin was compiled with stage marks.
};

/// Throws an Error for what is not a well-formed cubin.
[[nodiscard]] std::vector<KernelResources> read_resources(std::string_view cubin, const std::string& arch);

/// Parts cubins that were written one after the other.
[[nodiscard]] std::vector<std::string_view> split_cubins(std::string_view bytes);

/// The number of an architecture: 90 for "sm_90a".
[[nodiscard]] int arch_number(std::string_view arch);

/// How many of its warps fit on one SM, as far as registers and the size of a block decide.
[[nodiscard]] std::uint64_t warps_that_fit(const KernelResources& kernel);

/// The metrics below `code/ARCH/KERNEL/`. Each kernel has a name of its own, which leaves out its parameters if it can.
[[nodiscard]] Profile code_profile(std::vector<KernelResources> kernels);

}  // namespace cubisect::probes
