#pragma once

#include <cupti_callbacks.h>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "probes/cupti/trace_writer.hpp"
#include "probes/trace/sample_format.hpp"

namespace cubisect::probes::cupti {

/// Samples where the warps of every context are, while kernels run as they would without it.
class SampleRecorder {
 public:
  /// Modules that have line tables are left in `cubin_folder`, unless that is empty.
  SampleRecorder(TraceWriter& writer, std::string cubin_folder, bool is_sparse)
      : writer_(writer), cubin_folder_(std::move(cubin_folder)), is_sparse_(is_sparse) {}

  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource);
  /// Ends all sampling, and writes what is left. A second call does nothing.
  void finish();

 private:
  class ContextSampler;

  void on_module(std::string_view cubin);
  void keep_draining();
  void drain_all();
  [[nodiscard]] std::uint32_t stall_number(std::string_view name);
  void add(std::uint64_t module, std::string_view symbol, wire::PcCount count);
  void write_counts();

  TraceWriter& writer_;
  std::string cubin_folder_;
  bool is_sparse_;
  /// Recursive, since CUPTI may load a module of its own inside a call of ours.
  std::recursive_mutex mutex_;
  std::map<CUcontext, std::shared_ptr<ContextSampler>> sessions_;
  std::map<std::uint64_t, std::map<std::string, std::uint32_t, std::less<>>> functions_;  ///< By module and symbol.
  std::uint32_t function_count_ = 0;
  std::map<std::string, std::uint32_t, std::less<>> stalls_;
  /// By function, offset and stall. CUPTI reports each place again and again, which would fill the disk.
  std::map<std::array<std::uint32_t, 3>, std::uint64_t> counts_;
  wire::PcTotals totals_{};
  bool draining_ = false;
  bool finished_ = false;
};

}  // namespace cubisect::probes::cupti
