#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace cubisect::probes {

struct KernelCode {
  std::string_view symbol;  ///< Points into the cubin.
  std::uint64_t hash;
  std::uint32_t stack_bytes;  ///< For each thread: spills and local arrays.
};

/// For each kernel of a cubin, a hash of its machine code and of every function that it can call.
/// Names and addresses do not count. What is not a well-formed cubin has no kernels.
[[nodiscard]] std::vector<KernelCode> hash_kernels(std::string_view cubin);

}  // namespace cubisect::probes
