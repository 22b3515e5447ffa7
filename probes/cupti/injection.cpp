// The CUDA driver loads this library because CUDA_INJECTION64_PATH names it. It only records; cubisect interprets.

#include <cupti.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "probes/cupti/activity.hpp"
#include "probes/cupti/counters.hpp"
#include "probes/cupti/host_spans.hpp"
#include "probes/cupti/sampling.hpp"
#include "probes/cupti/stages.hpp"
#include "probes/cupti/trace_writer.hpp"
#include "probes/job_rank.hpp"
#include "probes/trace/code_hash.hpp"

// No header of the toolkit declares it.
extern "C" CUptiResult CUPTIAPI cuptiNvtxInitialize2(void* get_export_table);

namespace cubisect::probes::cupti {
namespace {

struct Probe {
  explicit Probe(const char* trace_folder) : folder(trace_folder) {}

  [[nodiscard]] bool collects(std::string_view word) const { return collect.find(word) != std::string::npos; }

  const pid_t pid = getpid();
  const std::string collect{text_of(std::getenv(wire::collect_variable))};
  const bool counts = collects("counters");
  const bool tracks_calls = collects("nvtx");
  const bool samples = collects("samples");
  const std::string folder;
  TraceWriter writer{folder};
  ActivityRecorder activity{writer, collects("copies")};
  CounterRecorder counters{writer};
  StageRecorder stages{writer};
  SampleRecorder sampler{writer, collects("cubins") ? folder : "", collects("sparse")};
  CUpti_SubscriberHandle subscriber = nullptr;
};

/// Never destroyed: CUDA may call us while static destructors run.
Probe* probe = nullptr;

/// An exception that left a callback would abort the program, and a forked child would block in CUPTI for ever.
template <typename Action>
void guarded(wire::Problem problem, const Action& action) noexcept {
  if (getpid() != probe->pid) {
    return;
  }
  try {
    action();
  } catch (const Refusal& refusal) {
    probe->writer.add_fault(problem, refusal.result, refusal.text());
  } catch (const std::exception& error) {
    probe->writer.add_fault(problem, CUPTI_ERROR_OUT_OF_MEMORY, error.what());
  }
}

void CUPTIAPI on_buffer_wanted(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  *buffer = probe->activity.lend_buffer();
  *size = ActivityRecorder::buffer_size;
  *max_records = 0;
}

void CUPTIAPI on_buffer_done(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t used) {
  guarded(wire::Problem::unreadable, [&] { probe->activity.take_back(buffer, used); });
}

void end_sampling() {
  guarded(wire::Problem::counters, [] { probe->sampler.finish(); });
}

void sample_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  guarded(wire::Problem::counters, [&] { probe->sampler.on_resource(id, resource); });
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
    // Registered this late, it runs before CUPTI takes down what it has just set up.
    [[maybe_unused]] static const int registered = std::atexit(end_sampling);
  }
}

void listen_for_marked_launches();

void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  if (probe->samples) {
    return sample_resource(id, resource);
  }
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    return probe->counters.on_context_destroyed(resource.context);
  }
  const auto& module = *static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
  const std::string_view cubin(module.pCubin, module.pCubin == nullptr ? 0 : module.cubinSize);
  const std::vector<KernelCode> kernels = hash_kernels(cubin);
  if (probe->stages.on_module(cubin, kernels)) {
    listen_for_marked_launches();
  }
  for (const KernelCode& kernel : kernels) {
    probe->writer.add(wire::Code{kernel.hash, kernel.stack_bytes}, kernel.symbol);
    if (kernel.stack_bytes > 0 || kernel.launches_unseen) {
      probe->writer.add(wire::Traits{kernel.spills.value_or(-1), kernel.launches_unseen}, kernel.symbol);
    }
  }
}

void on_call(const CUpti_CallbackData& call) {
  if (probe->counts) {
    return probe->counters.on_call(call);
  }
  probe->stages.on_call(call);
  if (probe->tracks_calls && call.callbackSite == CUPTI_API_ENTER) {
    static thread_local const auto thread = static_cast<std::uint32_t>(gettid());
    std::uint64_t now = 0;
    require(cuptiGetTimestamp(&now), "reading the clock");
    probe->writer.add(wire::Call{now, thread, call.correlationId});
  }
}

void CUPTIAPI on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  guarded(wire::Problem::detached, [&] {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
      on_call(*static_cast<const CUpti_CallbackData*>(data));
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
    }
#if CUPTI_API_VERSION >= 20
    if (domain == CUPTI_CB_DOMAIN_STATE) {
      const auto& notification = static_cast<const CUpti_StateData*>(data)->notification;
      probe->writer.add_fault(wire::Problem::detached, notification.result, text_of(notification.message));
    }
#endif
  });
}

void enable_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  require(cuptiEnableCallback(1, probe->subscriber, domain, id), "enabling a callback");
}

/// By name, which covers the _ptsz, _v2 and Ex forms of every toolkit.
void enable_driver_calls(std::initializer_list<std::string_view> prefixes) {
  for (CUpti_CallbackId id = 1; id < CUPTI_DRIVER_TRACE_CBID_SIZE; ++id) {
    const char* name = nullptr;
    cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
    if (std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text_of(name).starts_with(prefix); })) {
      enable_callback(CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
  }
}

/// Only then, since a callback slows every launch.
void listen_for_marked_launches() {
  enable_driver_calls({"cuLaunchKernel", "cuLaunchCooperativeKernel", "cuGraphLaunch"});
}

void enable_activity(CUpti_ActivityKind kind) { require(cuptiActivityEnable(kind), "enabling a kind of record"); }

void start_tracing() {
  std::uint8_t yes = 1;
  std::size_t size = sizeof yes;
  require(cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &yes), "setting up buffers");
  require(cuptiActivityRegisterCallbacks(on_buffer_wanted, on_buffer_done), "registering buffers");
  if (probe->collects("host")) {
    enable_host_spans();
  } else {
    // Hashing a module's code would count as loading it.
    enable_callback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
  }
  if (probe->collects("nvtx")) {
    require(cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM), "choosing thread ids");
    enable_activity(CUPTI_ACTIVITY_KIND_MARKER);
    enable_driver_calls({"cuLaunch", "cuGraphLaunch", "cuMemcpy", "cuMemset"});
  }
  enable_driver_calls({"cuStreamBeginCapture", "cuStreamEndCapture"});
  enable_activity(CUPTI_ACTIVITY_KIND_DEVICE);
  enable_activity(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  // Without these two, CUPTI leaks device memory at each launch of a graph that has such nodes.
  enable_activity(CUPTI_ACTIVITY_KIND_MEMCPY);
  enable_activity(CUPTI_ACTIVITY_KIND_MEMSET);
  enable_activity(CUPTI_ACTIVITY_KIND_MEMORY2);
}

void start_counting() {
  enable_callback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
  enable_driver_calls({"cuLaunchKernel", "cuLaunchCooperativeKernel", "cuStreamBeginCapture", "cuStreamEndCapture"});
}

void start_sampling() {
  for (const auto id : {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                        CUPTI_CBID_RESOURCE_MODULE_LOADED}) {
    enable_callback(CUPTI_CB_DOMAIN_RESOURCE, id);
  }
}

void finish() {
  guarded(wire::Problem::detached, [] {
    if (probe->samples) {
      probe->sampler.finish();
    } else if (!probe->counts) {
      probe->activity.drain();
    }
    probe->writer.close();
  });
}

void start(const char* folder) {
  probe = new Probe(folder);
  const auto [rank, ranks] = job_rank();
  wire::Start mark{.pid = static_cast<std::uint32_t>(probe->pid), .rank = rank, .ranks = ranks};
  cuptiGetVersion(&mark.cupti_version);
  probe->writer.add(mark);
  probe->writer.flush();
  guarded(wire::Problem::refused, [] {
    require(cuptiSubscribe(&probe->subscriber, on_callback, nullptr), "subscribing");
#if CUPTI_API_VERSION >= 20
    // After a fatal error CUPTI detaches itself, and the rest of the run would look fast.
    enable_callback(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
#endif
    probe->counts ? start_counting() : probe->samples ? start_sampling() : start_tracing();
    std::atexit(finish);
  });
}

/// Returns whether this process is recorded.
bool start_once() {
  const char* folder = std::getenv(wire::folder_variable);
  [[maybe_unused]] static const bool started = folder != nullptr && (start(folder), true);
  return probe != nullptr && getpid() == probe->pid;
}

void on_cuda_starting() {
  if (!start_once() && probe != nullptr) {
    // NVTX started us in the parent, and CUPTI's threads did not survive the fork.
    TraceWriter(probe->folder).add_fault(wire::Problem::forked, 0);
  }
}

}  // namespace
}  // namespace cubisect::probes::cupti

extern "C" int InitializeInjection() {
  cubisect::probes::cupti::on_cuda_starting();
  return 1;
}

/// NVTX calls this at a program's first range, which often comes before CUDA starts.
extern "C" int InitializeInjectionNvtx2(void* get_export_table) {
  return cubisect::probes::cupti::start_once() && cuptiNvtxInitialize2(get_export_table) == CUPTI_SUCCESS ? 1 : 0;
}
