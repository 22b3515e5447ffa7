#pragma once

#include <cupti_callbacks.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "probes/cupti/trace_writer.hpp"
#include "probes/trace/code_hash.hpp"

namespace cubisect::probes::cupti {

/// Records the stage marks of some launches. A mark cannot tell which kernel it is in, so such a launch runs alone.
class StageRecorder {
 public:
  explicit StageRecorder(TraceWriter& writer) : writer_(writer) {}

  /// Returns whether any kernel has marks. From then on, `on_call` must hear of all launches.
  bool on_module(std::string_view cubin, std::span<const KernelCode> kernels);
  /// It must always hear of the starts and ends of stream captures.
  void on_call(const CUpti_CallbackData& call);

 private:
  class Recording;
  /// Which launches of a kernel are recorded: the first few, and then ever fewer.
  struct Schedule {
    std::uint64_t launches = 0;
    std::uint64_t next = 1;
  };
  struct Buffer {
    CUdeviceptr address = 0;
    CUstream stream = nullptr;
  };

  void before_launch(const CUpti_CallbackData& call);
  [[nodiscard]] bool is_due(std::string_view symbol);
  [[nodiscard]] const Buffer& buffer_of(CUcontext context);
  void stop(std::string_view why);

  TraceWriter& writer_;

  std::mutex modules_mutex_;  ///< Its own, since a launch may load a module.
  std::map<std::string, Schedule, std::less<>> marked_;
  std::set<std::string> controls_;

  std::mutex calls_mutex_;  ///< Held from the start of a call to its end.
  int captures_ = 0;
  bool stopped_ = false;
  std::size_t bytes_written_ = 0;
  std::map<unsigned long long, Buffer> buffers_;  ///< By the id of a context, which is never used again.
  Recording* recording_ = nullptr;
};

}  // namespace cubisect::probes::cupti
