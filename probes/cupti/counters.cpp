#include "probes/cupti/counters.hpp"

#include <cupti.h>
#include <dlfcn.h>

#include <array>
#include <utility>
#include <vector>

// The range profiler came with an update of CUDA 12.6 that has no version number of its own.
#if __has_include(<cupti_range_profiler.h>)
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#endif

namespace cubisect::probes::cupti {

#if __has_include(<cupti_range_profiler.h>)

namespace {

/// On a driver of CUDA 13, CUPTI 12 opens no range around a launch by itself, and reports no error.
constexpr bool opens_own_ranges = CUPTI_API_VERSION < 130000;
/// The time of such a range holds some 50 µs of waiting, which the cycles do not.
constexpr const char* duration_metric = opens_own_ranges ? "sm__cycles_active.max" : "gpu__time_duration.sum";

/// The probe does not link the driver, so that it also loads where there is none.
[[maybe_unused]] void wait_for_context() {
  static const auto synchronize =
      reinterpret_cast<CUresult (*)()>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxSynchronize"));
  synchronize();
}

/// CUPTI asks for this library by its bare name, though its own folder is seldom on the loader's path.
void load_metrics_library() {
  Dl_info cupti{};
  if (dladdr(reinterpret_cast<void*>(&cuptiProfilerHostInitialize), &cupti) != 0) {
    const std::string path = cupti.dli_fname;
    dlopen((path.substr(0, path.rfind('/') + 1) + "libnvperf_host.so").c_str(), RTLD_LAZY);
  }
}

const char* chip_of(CUcontext context) {
  std::uint32_t device = 0;
  require(cuptiGetDeviceId(context, &device), "finding the device");
  CUpti_Device_GetChipName_Params chip{.structSize = CUpti_Device_GetChipName_Params_STRUCT_SIZE,
                                       .deviceIndex = device};
  require(cuptiDeviceGetChipName(&chip), "naming the chip");
  return chip.pChipName;
}

}  // namespace

/// The range profiler on one context. Its metrics take one pass, so no kernel is replayed.
class CounterRecorder::Session {
 public:
  explicit Session(CUcontext context) {
    load_metrics_library();
    CUpti_Profiler_Initialize_Params start{.structSize = CUpti_Profiler_Initialize_Params_STRUCT_SIZE};
    require(cuptiProfilerInitialize(&start), "starting the profiler");
    make_config(chip_of(context));

    CUpti_RangeProfiler_Enable_Params enable{.structSize = CUpti_RangeProfiler_Enable_Params_STRUCT_SIZE,
                                             .ctx = context};
    require(cuptiRangeProfilerEnable(&enable), "enabling the counters");
    profiler_ = enable.pRangeProfilerObject;
    CUpti_RangeProfiler_GetCounterDataSize_Params size{
        .structSize = CUpti_RangeProfiler_GetCounterDataSize_Params_STRUCT_SIZE,
        .pRangeProfilerObject = profiler_,
        .pMetricNames = metrics_.data(),
        .numMetrics = metrics_.size(),
        .maxNumOfRanges = 1,
        .maxNumRangeTreeNodes = 1};
    require(cuptiRangeProfilerGetCounterDataSize(&size), "sizing the counter data");
    data_.resize(size.counterDataSize);
  }

  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  ~Session() {
    CUpti_RangeProfiler_Disable_Params disable{.structSize = CUpti_RangeProfiler_Disable_Params_STRUCT_SIZE,
                                               .pRangeProfilerObject = profiler_};
    cuptiRangeProfilerDisable(&disable);
  }

  void start() {
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params clear{
        .structSize = CUpti_RangeProfiler_CounterDataImage_Initialize_Params_STRUCT_SIZE,
        .pRangeProfilerObject = profiler_,
        .counterDataSize = data_.size(),
        .pCounterData = data_.data()};
    require(cuptiRangeProfilerCounterDataImageInitialize(&clear), "clearing the counter data");
    CUpti_RangeProfiler_SetConfig_Params config{.structSize = CUpti_RangeProfiler_SetConfig_Params_STRUCT_SIZE,
                                                .pRangeProfilerObject = profiler_,
                                                .configSize = config_.size(),
                                                .pConfig = config_.data(),
                                                .counterDataImageSize = data_.size(),
                                                .pCounterDataImage = data_.data(),
                                                .range = opens_own_ranges ? CUPTI_UserRange : CUPTI_AutoRange,
                                                .replayMode = opens_own_ranges ? CUPTI_UserReplay : CUPTI_KernelReplay,
                                                .maxRangesPerPass = 1,
                                                .numNestingLevels = 1,
                                                .minNestingLevel = 1,
                                                .targetNestingLevel = 1};
    require(cuptiRangeProfilerSetConfig(&config), "configuring the counters");
    CUpti_RangeProfiler_Start_Params start{.structSize = CUpti_RangeProfiler_Start_Params_STRUCT_SIZE,
                                           .pRangeProfilerObject = profiler_};
    require(cuptiRangeProfilerStart(&start), "starting the counters");
    if constexpr (opens_own_ranges) {
      wait_for_context();
      CUpti_RangeProfiler_PushRange_Params push{.structSize = CUpti_RangeProfiler_PushRange_Params_STRUCT_SIZE,
                                                .pRangeProfilerObject = profiler_,
                                                .pRangeName = "launch"};
      require(cuptiRangeProfilerPushRange(&push), "opening a range");
    }
  }

  void stop() {
    if constexpr (opens_own_ranges) {
      wait_for_context();
      CUpti_RangeProfiler_PopRange_Params pop{.structSize = CUpti_RangeProfiler_PopRange_Params_STRUCT_SIZE,
                                              .pRangeProfilerObject = profiler_};
      require(cuptiRangeProfilerPopRange(&pop), "closing a range");
    }
    CUpti_RangeProfiler_Stop_Params stop{.structSize = CUpti_RangeProfiler_Stop_Params_STRUCT_SIZE,
                                         .pRangeProfilerObject = profiler_};
    require(cuptiRangeProfilerStop(&stop), "stopping the counters");
    CUpti_RangeProfiler_DecodeData_Params decode{.structSize = CUpti_RangeProfiler_DecodeData_Params_STRUCT_SIZE,
                                                 .pRangeProfilerObject = profiler_};
    require(cuptiRangeProfilerDecodeData(&decode), "decoding the counters");
  }

  wire::Sample sample() {
    std::array<double, 2> values{};
    CUpti_Profiler_Host_EvaluateToGpuValues_Params evaluate{
        .structSize = CUpti_Profiler_Host_EvaluateToGpuValues_Params_STRUCT_SIZE,
        .pHostObject = host_,
        .pCounterDataImage = data_.data(),
        .counterDataImageSize = data_.size(),
        .rangeIndex = 0,
        .ppMetricNames = metrics_.data(),
        .numMetrics = metrics_.size(),
        .pMetricValues = values.data()};
    require(cuptiProfilerHostEvaluateToGpuValues(&evaluate), "evaluating the counters");
    return {values[0], values[1]};
  }

 private:
  void make_config(const char* chip) {
    CUpti_Profiler_Host_Initialize_Params host{.structSize = CUpti_Profiler_Host_Initialize_Params_STRUCT_SIZE,
                                               .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                                               .pChipName = chip};
    require(cuptiProfilerHostInitialize(&host), "loading libnvperf_host.so");
    host_ = host.pHostObject;
    CUpti_Profiler_Host_ConfigAddMetrics_Params add{
        .structSize = CUpti_Profiler_Host_ConfigAddMetrics_Params_STRUCT_SIZE,
        .pHostObject = host_,
        .ppMetricNames = metrics_.data(),
        .numMetrics = metrics_.size()};
    require(cuptiProfilerHostConfigAddMetrics(&add), "choosing the metrics");
    CUpti_Profiler_Host_GetConfigImageSize_Params size{
        .structSize = CUpti_Profiler_Host_GetConfigImageSize_Params_STRUCT_SIZE, .pHostObject = host_};
    require(cuptiProfilerHostGetConfigImageSize(&size), "sizing the configuration");
    config_.resize(size.configImageSize);
    CUpti_Profiler_Host_GetConfigImage_Params image{.structSize = CUpti_Profiler_Host_GetConfigImage_Params_STRUCT_SIZE,
                                                    .pHostObject = host_,
                                                    .configImageSize = config_.size(),
                                                    .pConfigImage = config_.data()};
    require(cuptiProfilerHostGetConfigImage(&image), "making the configuration");
  }

  std::array<const char*, 2> metrics_{"sm__warps_active.avg.pct_of_peak_sustained_active", duration_metric};
  CUpti_Profiler_Host_Object* host_ = nullptr;
  CUpti_RangeProfiler_Object* profiler_ = nullptr;
  std::vector<std::uint8_t> config_;
  std::vector<std::uint8_t> data_;
};

#else

class CounterRecorder::Session {
 public:
  explicit Session(CUcontext) { throw Refusal{CUPTI_ERROR_NOT_SUPPORTED, "a CUPTI older than 12.6 Update 2"}; }
  void start() {}
  void stop() {}
  wire::Sample sample() { return {}; }
};

#endif

void CounterRecorder::on_call(const CUpti_CallbackData& call) {
  const std::string_view function = call.functionName;
  const bool enters = call.callbackSite == CUPTI_API_ENTER;
  if (enters) {
    mutex_.lock();
  }
  const bool succeeded = !enters && *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS;
  try {
    if (function.starts_with("cuStreamBeginCapture")) {
      captures_ += succeeded ? 1 : 0;
    } else if (function.starts_with("cuStreamEndCapture")) {
      captures_ -= !enters && captures_ > 0 ? 1 : 0;
    } else if (enters) {
      before_launch(call);
    } else if (measuring_ != nullptr) {
      Session& session = *std::exchange(measuring_, nullptr);
      session.stop();
      if (succeeded) {
        writer_.add(session.sample(), text_of(call.symbolName));
      }
    }
  } catch (const Refusal& refusal) {
    refused_ = true;
    writer_.add_fault(wire::Problem::counters, refusal.result, refusal.text());
  }
  if (!enters) {
    mutex_.unlock();
  }
}

void CounterRecorder::on_context_destroyed(CUcontext context) {
  const std::lock_guard lock(mutex_);
  sessions_.erase(context);
}

void CounterRecorder::before_launch(const CUpti_CallbackData& call) {
  // A sample takes milliseconds. It also synchronises, which would break the capture of a graph.
  constexpr int max_samples_per_kernel = 1000;
  int& launches = launches_[std::string(text_of(call.symbolName))];
  if (refused_ || captures_ > 0 || call.context == nullptr || launches == max_samples_per_kernel) {
    return;
  }
  ++launches;
  std::shared_ptr<Session>& session = sessions_[call.context];
  if (!session) {
    session = std::make_shared<Session>(call.context);
  }
  session->start();
  measuring_ = session.get();
}

}  // namespace cubisect::probes::cupti
