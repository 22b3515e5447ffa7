#pragma once

#include <cupti_callbacks.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "probes/cupti/trace_writer.hpp"

namespace cubisect::probes::cupti {

/// Reads the achieved occupancy of launches, one at a time, with the range profiler.
class CounterRecorder {
 public:
  explicit CounterRecorder(TraceWriter& writer) : writer_(writer) {}

  /// For both sides of the driver's calls that launch a kernel, or begin or end the capture of a graph.
  void on_call(const CUpti_CallbackData& call);
  void on_context_destroyed(CUcontext context);

 private:
  class Session;

  void before_launch(const CUpti_CallbackData& call);

  TraceWriter& writer_;
  /// Held from before a launch until after it, so that the one range is that launch's.
  std::recursive_mutex mutex_;
  std::map<CUcontext, std::shared_ptr<Session>> sessions_;
  std::map<std::string, int> launches_;
  Session* measuring_ = nullptr;
  int captures_ = 0;
  bool refused_ = false;
};

}  // namespace cubisect::probes::cupti
