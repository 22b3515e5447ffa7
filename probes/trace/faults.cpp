#include "probes/trace/faults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "harness/base/error.hpp"

namespace cubisect::probes {
namespace {

constexpr std::uint32_t multiple_subscribers = 39;
constexpr const char* without_other_client =
    "run it without nsys, ncu, cuda-gdb, compute-sanitizer or torch.profiler: CUPTI serves one client at a time";

struct KnownRefusal {
  std::uint32_t code;  ///< A CUptiResult.
  const char* meaning;
  const char* remedy;
};

constexpr std::array<KnownRefusal, 6> refusals{{
    {999, "no NVIDIA driver answered", "run it on a machine with a GPU, where `nvidia-smi` works"},
    // CUPTI 12 also says this where there is no driver at all.
    {15, "no NVIDIA driver that suits this CUPTI answered",
     "run it where `nvidia-smi` works and shows a CUDA no older than cubisect's, and keep lib64/stubs off "
     "LD_LIBRARY_PATH"},
    {35, "this user may not read the GPU's counters",
     "ask the administrator to set NVreg_RestrictProfilingToAdminUsers=0, or give the container SYS_ADMIN"},
    {26, "another tool holds the GPU's counters", "pause it, as with `dcgmi profile --pause`"},
    {41, "the GPU is in confidential-computing mode", "use another GPU, or the profiler \"none\""},
    {42, "mining cards cannot be traced", "use another GPU, or the profiler \"none\""},
}};

[[noreturn]] void throw_refusal(const wire::Fault& fault, std::string_view cupti_text) {
  if (fault.code == multiple_subscribers) {
    throw Error("already had another CUPTI client", without_other_client);
  }
  const auto* found = std::ranges::find(refusals, fault.code, &KnownRefusal::code);
  const bool counters = fault.problem == wire::Problem::counters;
  // Under counters a driver has answered already, so these two codes say nothing.
  const bool is_vague = counters && (fault.code == 999 || fault.code == 15);
  const KnownRefusal refusal =
      found != refusals.end() && !is_vague
          ? *found
          : KnownRefusal{
                0, "CUPTI refused",
                counters ? "check that nothing else profiles this GPU, and that cubisect's CUDA suits it and its driver"
                         : "check that cubisect's CUDA suits this GPU and driver"};
  throw site_error(
      fmt::format("could not be {}: {} ({})", counters ? "run under counters" : "traced", refusal.meaning, cupti_text),
      refusal.remedy);
}

}  // namespace

void throw_fault(const wire::Fault& fault, std::string_view cupti_text) {
  constexpr const char* again = "run it again, with GPU memory to spare; if that fails too, use the profiler \"ncu\"";
  switch (fault.problem) {
    case wire::Problem::refused:
    case wire::Problem::counters:
      throw_refusal(fault, cupti_text);
    case wire::Problem::dropped:
      throw Error(fmt::format("lost {} records, which CUPTI dropped", fault.code), again);
    case wire::Problem::unreturned:
      throw Error("lost its records to another CUPTI client", without_other_client);
    case wire::Problem::forked:
      throw Error("started CUDA in a process that it forked after calling NVTX",
                  "leave nvtx out of `collect`, or have the child exec");
    default:
      throw Error(fmt::format("lost records to a failure in CUPTI ({})", cupti_text), again);
  }
}

}  // namespace cubisect::probes
