#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string_view>

/// What the injected library and cubisect agree on. Each process writes one file: the magic text, then records in
/// the machine's byte order, from `Start` to `End`. A record is a `Header`, a struct, and for some kinds a text.
namespace cubisect::probes::wire {

inline constexpr std::string_view magic = "cubisect trace 1";
inline constexpr std::string_view file_extension = ".trace";

inline constexpr const char* folder_variable = "CUBISECT_TRACE_DIR";
/// Any of the words copies, nvtx and host; or counters or samples, which replace tracing.
inline constexpr const char* collect_variable = "CUBISECT_COLLECT";

enum class Kind : std::uint8_t {
  start = 1,
  end,
  fault,
  device,
  code,
  shape,
  launch,
  copy,
  memory,
  marker,
  call,
  sample,
  traits,
  host_span,
  module_kernel = 40,  ///< These are in sample_format.hpp.
  pc_function,
  stall_name,
  pc_count,
  pc_totals,
};

struct Header {
  Kind kind : 8;
  std::uint32_t size : 24;  ///< Of what follows.
};
inline constexpr std::size_t max_text_size = 1 << 20;

struct Start {
  static constexpr Kind kind = Kind::start;
  std::uint32_t pid;
  std::int32_t rank;  ///< Negative outside a parallel job.
  std::int32_t ranks;
  std::uint32_t cupti_version;
};

struct End {
  static constexpr Kind kind = Kind::end;
  std::uint64_t offset;  ///< Of this record in the file, which shows that no write was lost.
};

enum class Problem : std::uint32_t { refused = 1, detached, dropped, unreadable, unreturned, forked, counters };

/// Voids the run. Text: CUPTI's words for it.
struct Fault {
  static constexpr Kind kind = Kind::fault;
  Problem problem;
  std::uint32_t code;  ///< A CUptiResult; for `dropped`, the number of records.
};

/// Text: the model.
struct Device {
  static constexpr Kind kind = Kind::device;
  std::uint32_t id;
  std::uint32_t major, minor;
  std::uint32_t sms;
  std::uint32_t warps_per_sm, registers_per_sm, shared_per_sm;
  std::uint32_t threads_per_block, registers_per_block, shared_per_block;
  std::array<std::uint8_t, 16> uuid;
};

/// Text: the symbol of a kernel in a module that was loaded.
struct Code {
  static constexpr Kind kind = Kind::code;
  std::uint64_t hash;
  std::uint64_t stack_bytes;  ///< CUPTI 13.0 leaves a launch's own `local` at zero.
};

/// What else the machine code shows of a kernel that has a stack or launches others. Text: its symbol.
struct Traits {
  static constexpr Kind kind = Kind::traits;
  std::int32_t spills;  ///< Instructions that spill a register or fetch it back; negative where unknown.
  std::uint32_t launches_unseen;
};

/// All that launches have in common, numbered from 0 in the order of the file.
/// Text: the kernel's symbol, which is numbered likewise and written only at its first use.
struct Shape {
  static constexpr Kind kind = Kind::shape;
  std::uint32_t symbol;
  std::uint32_t device;
  std::array<std::uint32_t, 3> grid, block;
  std::uint32_t registers;
  std::uint32_t static_shared, dynamic_shared, local;
  std::int32_t carveout;  ///< In percent; -1 where none was asked for.
  std::uint32_t cache_config;
  std::uint32_t cluster_blocks, max_active_clusters;

  auto operator<=>(const Shape&) const = default;
};

#pragma pack(push, 4)

struct Launch {
  static constexpr Kind kind = Kind::launch;
  std::uint64_t start, end;
  std::uint32_t shape, stream, correlation;
};

/// Stands for a memset among the values of CUpti_ActivityMemcpyKind.
inline constexpr std::uint32_t memset_direction = 255;
/// For all copies unless `copies` is collected. They then only tell gaps from copying, and get no metrics of their own.
inline constexpr std::uint32_t unlisted_direction = 254;

struct Copy {
  static constexpr Kind kind = Kind::copy;
  std::uint64_t start, end, bytes;
  std::uint32_t direction, device, stream, correlation;
};

/// An allocation of device memory; with no bytes, its release.
struct Memory {
  static constexpr Kind kind = Kind::memory;
  std::uint64_t time, address, bytes;
};

/// One end of an NVTX range, on the host's clock. Text, at its opening: the name.
struct Marker {
  static constexpr Kind kind = Kind::marker;
  std::uint64_t time;
  std::uint32_t id, thread, opens;
};

/// The host's call behind launches or copies. Written only with NVTX, to tie them to ranges.
struct Call {
  static constexpr Kind kind = Kind::call;
  std::uint64_t time;
  std::uint32_t thread, correlation;
};

/// Where these overlap, the later one takes the time. `tracing` is CUPTI's own work.
enum class HostWork : std::uint32_t { call, module_loading, compilation, tracing };

/// A stretch of a thread's time inside CUDA. Written only with `host`. Text, for a call: CUPTI's name for it.
struct HostSpan {
  static constexpr Kind kind = Kind::host_span;
  std::uint64_t start, end;
  std::uint32_t thread;  ///< 0 where CUPTI does not say.
  std::uint32_t correlation;
  HostWork work;
};

#pragma pack(pop)

/// The counters of one launch. Text: the kernel's symbol.
struct Sample {
  static constexpr Kind kind = Kind::sample;
  double achieved_occupancy;
  double duration;  ///< In nanoseconds or cycles: it only weighs a run's launches against each other.
};

}  // namespace cubisect::probes::wire
