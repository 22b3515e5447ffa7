#include "probes/cupti/host_spans.hpp"

#include <cupti.h>

#include "probes/stacks/format.hpp"

namespace cubisect::probes::cupti {
namespace {

void add_call(TraceWriter& writer, const CUpti_ActivityAPI& call, CUpti_CallbackDomain domain) {
  const char* name = nullptr;
  cuptiGetCallbackName(domain, call.cbid, &name);
  writer.add(wire::HostSpan{call.start, call.end, call.threadId, call.correlationId, wire::HostWork::call},
             text_of(name));
}

void add_overhead(TraceWriter& writer, const CUpti_ActivityOverhead& overhead) {
  // By number, since the headers of CUDA 12.0 lack the later ones.
  enum OverheadKind { driver_compiler = 1, module_loading = 4 << 16, function_loading = 5 << 16, queue_full = 6 << 16 };
  const int kind = overhead.overheadKind;
  if (kind == queue_full) {
    return;  // That is the launch's own wait.
  }
  const bool loads = kind == driver_compiler || kind == module_loading || kind == function_loading;
  const bool has_thread = overhead.objectKind == CUPTI_ACTIVITY_OBJECT_THREAD;
  writer.add(wire::HostSpan{overhead.start, overhead.end, has_thread ? overhead.objectId.pt.threadId : 0, 0,
                            loads ? wire::HostWork::module_loading : wire::HostWork::tracing});
}

void add_compilation(TraceWriter& writer, const CUpti_ActivityJit& jit) {
  const bool compiles = jit.jitOperationType == CUPTI_ACTIVITY_JIT_OPERATION_COMPILE;
  writer.add(wire::HostSpan{jit.start, jit.end, 0, jit.correlationId,
                            compiles ? wire::HostWork::compilation : wire::HostWork::module_loading});
}

}  // namespace

void enable_host_spans() {
  require(cuptiActivityRegisterTimestampCallback(stacks::now_ns), "choosing the clock");
  require(cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM), "choosing thread ids");
  for (const CUpti_ActivityKind kind : {CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER,
                                        CUPTI_ACTIVITY_KIND_OVERHEAD, CUPTI_ACTIVITY_KIND_JIT}) {
    require(cuptiActivityEnable(kind), "enabling the host's records");
  }
}

void add_host_span(TraceWriter& writer, const CUpti_Activity& activity) {
  switch (activity.kind) {
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      return add_call(writer, reinterpret_cast<const CUpti_ActivityAPI&>(activity), CUPTI_CB_DOMAIN_RUNTIME_API);
    case CUPTI_ACTIVITY_KIND_DRIVER:
      return add_call(writer, reinterpret_cast<const CUpti_ActivityAPI&>(activity), CUPTI_CB_DOMAIN_DRIVER_API);
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return add_overhead(writer, reinterpret_cast<const CUpti_ActivityOverhead&>(activity));
    case CUPTI_ACTIVITY_KIND_JIT:
      return add_compilation(writer, reinterpret_cast<const CUpti_ActivityJit&>(activity));
    default:
      return;
  }
}

}  // namespace cubisect::probes::cupti
