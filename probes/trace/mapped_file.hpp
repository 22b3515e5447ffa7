#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <string_view>

namespace cubisect::probes {

/// For a file that may have gigabytes, of which little is read. Empty if it cannot be read.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path) {
    std::error_code unreadable;
    const std::size_t size = std::filesystem::file_size(path, unreadable);
    if (const int file = unreadable ? -1 : ::open(path.c_str(), O_RDONLY | O_CLOEXEC); file >= 0) {
      start_ = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
      size_ = start_ == MAP_FAILED ? 0 : size;
      ::close(file);
    }
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() {
    if (size_ > 0) {
      ::munmap(start_, size_);
    }
  }

  [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  void* start_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace cubisect::probes
