#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace cubisect::probes {

struct KernelCode {
  std::string_view symbol;  ///< Points into the cubin.
  std::uint64_t hash;
  std::uint32_t stack_bytes;  ///< For each thread: spills, local arrays and calls.
  /// Instructions that spill a register or fetch it back. Compilers mark them from CUDA 12.8 on.
  std::optional<std::int32_t> spills;
  bool launches_unseen;    ///< It can launch graphs or kernels from the device, of which CUPTI has no records.
  bool has_marks = false;  ///< It can pass a stage mark.
};

/// For each kernel of a cubin, a hash of its machine code, of every function that it can call, and of the literals and
/// tables that those use.
/// Names and addresses do not count. What is not a well-formed cubin has no kernels.
[[nodiscard]] std::vector<KernelCode> hash_kernels(std::string_view cubin);

}  // namespace cubisect::probes
