#pragma once

#include <array>
#include <cstdint>
#include <ctime>
#include <string_view>

/// What the stack sampler and cubisect agree on. Each process maps one file, so that neither `_exit` nor `exec` loses
/// anything. It holds a `Preamble`, and then records: an `EntryHeader`, a struct and a tail, padded to whole words.
namespace cubisect::probes::stacks {

inline constexpr const char* folder_variable = "CUBISECT_STACKS_DIR";
inline constexpr const char* file_extension = ".stacks";
inline constexpr std::string_view magic = "cubisect stack 1";
/// The size of a file, of which only the used part takes up room.
inline constexpr std::uint64_t capacity = 512 << 20;
inline constexpr std::size_t word_size = 8;

/// The clock of the samples, and of a trace that is taken beside them.
inline std::uint64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (time.tv_sec * std::uint64_t{1'000'000'000}) + time.tv_nsec;
}

struct Preamble {
  std::array<char, 16> magic;
  std::uint64_t used;  ///< Bytes from the file's start. More than the capacity if records were lost.
  std::uint64_t started;
  std::uint32_t pid, parent;
  std::int32_t rank;
  std::uint32_t lost_signal;  ///< The program took the sampler's signal for itself.
};

/// A record is `unfinished` if its process ended while it was written. Even its size may then be zero.
enum class EntryKind : std::uint32_t { unfinished, mapping, sample };

struct EntryHeader {
  EntryKind kind;
  std::uint32_t size;  ///< Of what follows, without the padding.
};

/// Code in the process's memory. It comes before the samples that lie in it. Tail: its file's path, if it has one.
struct Mapping {
  static constexpr EntryKind kind = EntryKind::mapping;
  std::uint64_t start, end, offset;
  std::uint64_t file_size;  ///< Tells a container's file from the one that has its path outside.
};

/// Tail: the addresses of one thread's frames, from the innermost on.
struct StackSample {
  static constexpr EntryKind kind = EntryKind::sample;
  std::uint64_t due, taken;  ///< Far apart if the thread spent that time in a system call.
  std::uint64_t weight;      ///< The nanoseconds that it stands for.
  std::uint32_t thread;
  std::uint32_t blocked;
};

}  // namespace cubisect::probes::stacks
