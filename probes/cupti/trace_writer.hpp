#pragma once

#include <cupti_result.h>

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "probes/trace/format.hpp"

namespace cubisect::probes::cupti {

/// Appends records to a new trace file, from any thread. After a failed write it writes no more, so that the file
/// lacks its end mark.
class TraceWriter {
 public:
  explicit TraceWriter(const std::string& folder);

  template <typename Record>
  void add(const Record& record, std::string_view text = {}) {
    const std::lock_guard lock(mutex_);
    append(Record::kind, {reinterpret_cast<const char*>(&record), sizeof record}, text);
  }

  /// Reaches the file at once, since the program may not live long after it.
  void add_fault(wire::Problem problem, std::uint32_t code, std::string_view text = {});
  void flush();
  /// Writes the end mark. Later records are ignored.
  void close();

 private:
  void append(wire::Kind kind, std::string_view record, std::string_view text);
  void write_pending();

  std::mutex mutex_;
  std::string path_;
  std::string pending_{wire::magic};
  std::uint64_t written_ = 0;
  bool open_ = false;
};

/// A call that CUPTI refused.
struct Refusal {
  CUptiResult result;
  const char* step;

  [[nodiscard]] std::string text() const;
};

inline void require(CUptiResult result, const char* step) {
  if (result != CUPTI_SUCCESS) {
    throw Refusal{result, step};
  }
}

/// CUPTI leaves texts null where it has none.
inline std::string_view text_of(const char* text) { return text == nullptr ? "" : text; }

}  // namespace cubisect::probes::cupti
