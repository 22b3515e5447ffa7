#include "probes/stacks/recording.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "probes/job_rank.hpp"

namespace cubisect::probes::stacks {
namespace {

Preamble* file = nullptr;

struct AddressRange {
  std::uint64_t start, end;
  auto operator<=>(const AddressRange&) const = default;
};

// All of these belong to the thread that has set `mappings_busy`. Buffers are static, since a stack may be small.
std::atomic_flag mappings_busy;
std::array<AddressRange, 8192> recorded;  // Sorted.
std::size_t recorded_count = 0;
std::array<char, 4096> maps_piece;
std::array<char, PATH_MAX + 128> maps_line;
std::atomic<bool> mappings_are_stale;

template <typename Record>
void append(const Record& record, std::span<const std::byte> tail) {
  const std::size_t size = sizeof record + tail.size();
  const std::size_t room = sizeof(EntryHeader) + ((size + word_size - 1) / word_size * word_size);
  const std::uint64_t offset = std::atomic_ref(file->used).fetch_add(room);
  if (offset + room > capacity) {
    return;
  }
  char* const place = reinterpret_cast<char*>(file) + offset;
  auto& header = *reinterpret_cast<EntryHeader*>(place);
  std::atomic_ref(header.size).store(static_cast<std::uint32_t>(size));
  std::memcpy(place + sizeof header, &record, sizeof record);
  std::memcpy(place + sizeof header + sizeof record, tail.data(), tail.size());
  std::atomic_ref(header.kind).store(Record::kind);
}

bool is_recorded(std::uint64_t address) {
  const std::span known(recorded.data(), recorded_count);
  const auto next = std::ranges::upper_bound(known, address, {}, &AddressRange::start);
  return next != known.begin() && address < std::prev(next)->end;
}

/// A line reads `START-END r-xp OFFSET DEVICE INODE PATH`.
void record_mapping(const char* line) {
  Mapping mapping{};
  const char* const end = line + std::strlen(line);
  const char* at = std::from_chars(line, end, mapping.start, 16).ptr;
  at = std::from_chars(std::min(at + 1, end), end, mapping.end, 16).ptr;
  if (end - at < 7 || at[3] != 'x') {
    return;
  }
  std::from_chars(at + 6, end, mapping.offset, 16);
  const AddressRange range{mapping.start, mapping.end};
  const std::span known(recorded.data(), recorded_count);
  const auto place = std::ranges::lower_bound(known, range);
  if ((place != known.end() && *place == range) || recorded_count == recorded.size()) {
    return;
  }
  AddressRange* const slot = recorded.data() + (place - known.begin());
  std::memmove(slot + 1, slot, (known.end() - place) * sizeof range);
  *slot = range;
  ++recorded_count;

  const char* const path = std::find(line, end, '/');
  struct stat status{};
  mapping.file_size = stat(path, &status) == 0 ? status.st_size : 0;
  append(mapping, std::as_bytes(std::span(path, end)));
}

// The loader's list of libraries has a lock. Bare system calls are neither wrapped nor points of cancellation.
void record_mappings() {
  const long maps = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
  std::size_t size = 0;
  for (long count = 0; (count = syscall(SYS_read, maps, maps_piece.data(), maps_piece.size())) > 0;) {
    for (const char letter : std::span(maps_piece.data(), count)) {
      if (letter == '\n') {
        maps_line[size] = '\0';
        record_mapping(maps_line.data());
        size = 0;
      } else if (size + 1 < maps_line.size()) {
        maps_line[size++] = letter;
      }
    }
  }
  syscall(SYS_close, maps);
}

}  // namespace

bool begin_recording(const char* folder) {
  if (file != nullptr) {
    munmap(file, capacity);
    file = nullptr;
  }
  mappings_busy.clear();
  recorded_count = 0;

  std::array<char, PATH_MAX> path{};
  const int suffix = static_cast<int>(std::strlen(file_extension));
  std::snprintf(path.data(), path.size(), "%s/XXXXXX%s", folder, file_extension);
  const int descriptor = mkostemps(path.data(), suffix, O_CLOEXEC);
  if (descriptor < 0) {
    return false;
  }
  // In a container or under sudo, cubisect is another user.
  fchmod(descriptor, 0644);
  void* const start = ftruncate(descriptor, capacity) == 0
                          ? mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                          : MAP_FAILED;
  close(descriptor);
  if (start == MAP_FAILED) {
    unlink(path.data());
    return false;
  }
  // Otherwise each fault would have the kernel read megabytes of the hole ahead.
  madvise(start, capacity, MADV_RANDOM);
  file = static_cast<Preamble*>(start);
  *file = {.used = sizeof(Preamble),
           .started = now_ns(),
           .pid = static_cast<std::uint32_t>(getpid()),
           .parent = static_cast<std::uint32_t>(getppid()),
           .rank = job_rank().rank};
  std::ranges::copy(magic, file->magic.begin());
  return true;
}

void record_sample(const StackSample& sample, std::span<const std::uint64_t> frames) {
  // A real-time thread could wait for ever for one that it keeps from running, so the sample is given up at last.
  for (int tries = 0; mappings_busy.test_and_set(); ++tries) {
    if (tries == 1000) {
      return;
    }
    sched_yield();
  }
  if (mappings_are_stale.exchange(false)) {
    recorded_count = 0;
  }
  if (!std::ranges::all_of(frames, is_recorded)) {
    record_mappings();
  }
  mappings_busy.clear();
  append(sample, std::as_bytes(frames));
}

void forget_mappings() { mappings_are_stale = true; }

void record_lost_signal() { file->lost_signal = 1; }

}  // namespace cubisect::probes::stacks
