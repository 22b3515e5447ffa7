// The least a CUPTI injection can do: the overhead floor that the probe is measured against.
// A measuring stick, not a model. Prints a line a kernel to $FLOOR_OUT: name, launches, total ns, median ns,
// registers, shared bytes, occupancy, occupancy without reserve/opt-in/carve-out, shared memory configured.
#include <cuda.h>
#include <cuda_occupancy.h>
#include <cupti.h>
#include <cxxabi.h>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <vector>
namespace {
struct Kernel {
  std::vector<uint64_t> ns;
  CUpti_ActivityKernel10 first;
};
auto& kernels = *new std::map<std::string, Kernel>;
std::mutex lock;
size_t dropped = 0;
CUpti_ActivityDevice5 device;
void CUPTIAPI give(uint8_t** b, size_t* n, size_t* max) {
  *n = 8 << 20;
  *b = (uint8_t*)calloc(1, *n);
  *max = 0;
}
void CUPTIAPI take(CUcontext c, uint32_t s, uint8_t* b, size_t, size_t valid) {
  std::lock_guard<std::mutex> g(lock);
  CUpti_Activity* r = nullptr;
  while (cuptiActivityGetNextRecord(b, valid, &r) == CUPTI_SUCCESS) {
    if (r->kind == CUPTI_ACTIVITY_KIND_DEVICE) {
      device = *(CUpti_ActivityDevice5*)r;
    }
    if (r->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      continue;
    }
    auto* k = (CUpti_ActivityKernel10*)r;
    auto& e = kernels[k->name];
    if (e.ns.empty()) {
      e.first = *k;
    }
    e.ns.push_back(k->end - k->start);
  }
  size_t d = 0;
  cuptiActivityGetNumDroppedRecords(c, s, &d);
  dropped += d;
  free(b);
}
double occupancy(const CUpti_ActivityKernel10& k, bool withOptIn) {
  cudaOccDeviceProp p;
  p.computeMajor = device.computeCapabilityMajor;
  p.computeMinor = device.computeCapabilityMinor;
  p.maxThreadsPerBlock = device.maxThreadsPerBlock;
  p.maxThreadsPerMultiprocessor = device.maxWarpsPerMultiprocessor * 32;
  p.regsPerBlock = device.maxRegistersPerBlock;
  p.regsPerMultiprocessor = device.maxRegistersPerMultiprocessor;
  p.warpSize = 32;
  p.sharedMemPerBlock = device.maxSharedMemoryPerBlock;
  p.sharedMemPerMultiprocessor = device.maxSharedMemoryPerMultiprocessor;
  p.numSms = device.numMultiprocessors;
  p.reservedSharedMemPerBlock = withOptIn ? 1024 : 0;
  p.sharedMemPerBlockOptin = p.sharedMemPerMultiprocessor - 1024;
  cudaOccFuncAttributes f;
  f.maxThreadsPerBlock = 1024;
  f.numRegs = k.registersPerThread;
  f.sharedSizeBytes = k.staticSharedMemory;
  f.partitionedGCConfig = PARTITIONED_GC_OFF;
  f.shmemLimitConfig = withOptIn ? FUNC_SHMEM_LIMIT_OPTIN : FUNC_SHMEM_LIMIT_DEFAULT;
  f.maxDynamicSharedSizeBytes = withOptIn ? k.dynamicSharedMemory : 0;
  f.numBlockBarriers = 1;
  cudaOccDeviceState s;
  if (withOptIn && k.isSharedMemoryCarveoutRequested) {
    s.carveoutConfig = k.sharedMemoryCarveoutRequested;
  }
  cudaOccResult r;
  int block = k.blockX * k.blockY * k.blockZ;
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&r, &p, &f, &s, block, k.dynamicSharedMemory)) {
    return -1;
  }
  return 100.0 * r.activeBlocksPerMultiprocessor * ((block + 31) / 32) / device.maxWarpsPerMultiprocessor;
}
void finish() {
  cuptiActivityFlushAll(1);
  FILE* f = fopen(getenv("FLOOR_OUT") ? getenv("FLOOR_OUT") : "/dev/stderr", "a");
  for (auto& [mangled, e] : kernels) {
    int st;
    char* d = abi::__cxa_demangle(mangled.c_str(), 0, 0, &st);
    std::string name = d ? d : mangled;
    uint64_t total = 0;
    for (auto v : e.ns) {
      total += v;
    }
    std::sort(e.ns.begin(), e.ns.end());
    fprintf(f, "%s\t%zu\t%lu\t%lu\t%d\t%d\t%.2f\t%.2f\t%u\t%s\n", name.substr(0, 400).c_str(), e.ns.size(), total,
            e.ns[e.ns.size() / 2], e.first.registersPerThread, e.first.staticSharedMemory + e.first.dynamicSharedMemory,
            occupancy(e.first, true), occupancy(e.first, false), e.first.sharedMemoryExecuted,
            dropped ? "DROPPED" : "");
  }
  fclose(f);
}
}  // namespace
extern "C" int InitializeInjection() {
  if (getenv("FLOOR_ZEROED")) {
    uint8_t one = 1;
    size_t n = 1;
    cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &n, &one);
  }
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DEVICE);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  cuptiActivityRegisterCallbacks(give, take);
  atexit(finish);
  return 1;
}
