// Stage marks: which part of a kernel each thread is in. See docs/stages.md.
//
//   CUBISECT_STAGE("fit");          A stage lasts until the next mark, or the end of the braces around it.
//   CUBISECT_WAIT(group.sync());    Counts a statement as waiting, like every __syncthreads().
//
// Without -DCUBISECT_STAGES they compile to nothing. With it, they record only while cubisect asks them to.

#ifndef CUBISECT_STAGES_CUH
#define CUBISECT_STAGES_CUH

// Programs that were built with this file meet later releases of cubisect. A change to what they share needs another
// `armed`, since the probe knows a marked kernel by that number in its code.
namespace cubisect_stages {

constexpr unsigned armed = 0xC0B157A1U;
constexpr unsigned tick_shift = 4;
constexpr unsigned cost_shift = 48;
constexpr unsigned length_shift = 56;

/// Times are in ticks of 16 ns. The lowest bit is always set, so that a `leave` of 0 means never.
struct alignas(16) Mark {
  unsigned enter, leave;
  /// The top byte is the name's length, the next the ticks that marking took before `enter`, and the rest the name's
  /// address. A wait has no name.
  unsigned long long name;
};

/// All zero, but during a launch that is recorded.
struct Control {
  unsigned state;
  unsigned inverse_stride;  ///< Times a block's number, it gives its place among `blocks`, or a higher number.
  unsigned blocks, threads, rows;
  unsigned* counts;  ///< For each thread: the marks that it has passed, up to one beyond `rows`.
  Mark* marks;       ///< A row holds the nth mark of every thread.
};

}  // namespace cubisect_stages

#if defined(CUBISECT_STAGES) && defined(__CUDACC__)

// The probe finds every copy of it by this name.
static __constant__ cubisect_stages::Control cubisect_stage_control;

#ifndef __CUDACC_RTC__
#include <stdio.h>
#include <stdlib.h>

// Tells cubisect that the program is marked, also under the profilers that cannot see its kernels' code.
__attribute__((constructor)) static void cubisect_announce_stages() {
  char path[4096];
  const char* folder = getenv("CUBISECT_TIMERS_DIR");
  if (folder != nullptr && snprintf(path, sizeof path, "%s/stage-marks", folder) < static_cast<int>(sizeof path)) {
    if (FILE* file = fopen(path, "a")) {
      fclose(file);
      // The probe must see a kernel's code before its first launch, and not during it.
      setenv("CUDA_MODULE_LOADING", "EAGER", 0);
    }
  }
}
#endif

#endif

#if defined(CUBISECT_STAGES) && defined(__CUDA_ARCH__)

namespace cubisect_stages {
namespace {

/// Writes a mark, and at its own end the time of leaving, which also catches every return.
/// Each thread has its own count and its own column, so nothing is atomic.
class Visit {
 public:
  template <unsigned long long size>
  __device__ __forceinline__ explicit Visit(const char (&name)[size]) {
    static_assert(size > 1 && size <= 65, "a stage's name has 1 to 64 characters");
    const unsigned own = column();
    enter(cubisect_stage_control.state == armed ? own : none,
          reinterpret_cast<unsigned long long>(name) | (size - 1) << length_shift);
  }

  /// A wait. It does not look for `armed`, since a barrier alone does not make a kernel a marked one.
  __device__ __forceinline__ Visit() { enter(column(), 0); }

  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;

  __device__ __forceinline__ ~Visit() {
    if (index_ != none) {
      store(&cubisect_stage_control.marks[index_].leave, now());
    }
  }

 private:
  static constexpr unsigned none = ~0U;

  static __device__ __forceinline__ unsigned column() {
    const Control& control = cubisect_stage_control;
    const unsigned block = (blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z)) * control.inverse_stride;
    const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    return (block < control.blocks) & (thread < control.threads) ? block * control.threads + thread : none;
  }

  static __device__ __forceinline__ unsigned now() {
    unsigned long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds)::"memory");
    return static_cast<unsigned>(nanoseconds >> tick_shift) | 1;
  }

  static __device__ __forceinline__ void store(unsigned* place, unsigned value) {
    asm volatile("st.global.u32 [%0], %1;" ::"l"(place), "r"(value) : "memory");
  }

  // The clock is read before and after, so that no stage pays for fetching the count.
  __device__ __forceinline__ void enter(unsigned column, unsigned long long name) {
    if (column == none) {
      return;
    }
    const unsigned began = now();
    const Control control = cubisect_stage_control;
    unsigned row;
    asm volatile("ld.global.ca.u32 %0, [%1];" : "=r"(row) : "l"(control.counts + column) : "memory");
    store(control.counts + column, min(row, control.rows) + 1);
    if (row < control.rows) {
      index_ = row * (control.blocks * control.threads) + column;
      Mark* mark = control.marks + index_;
      // The name goes first, since fetching its address may take long.
      asm volatile("st.global.v2.u64 [%0], {0, %1};" ::"l"(mark), "l"(name) : "memory");
      const unsigned entered = now();
      store(&mark->enter, entered);
      asm volatile("st.global.u8 [%0+14], %1;" ::"l"(mark), "r"(min(entered - began, 254U)) : "memory");
    }
  }

  unsigned index_ = none;
};

}  // namespace
}  // namespace cubisect_stages

static __device__ __forceinline__ void cubisect_syncthreads() {
  const cubisect_stages::Visit wait;
  __syncthreads();
}
#define __syncthreads() cubisect_syncthreads()

#define CUBISECT_STAGE_JOIN(text, number) text##number
#define CUBISECT_STAGE_NUMBERED(number) CUBISECT_STAGE_JOIN(cubisect_stage_, number)
#define CUBISECT_STAGE(name) const ::cubisect_stages::Visit CUBISECT_STAGE_NUMBERED(__COUNTER__)("" name)
#define CUBISECT_WAIT(...)                        \
  do {                                            \
    const ::cubisect_stages::Visit cubisect_wait; \
    __VA_ARGS__;                                  \
  } while (false)

#else

#define CUBISECT_STAGE(name) static_assert(sizeof("" name) > 1, "a stage needs a name")
#define CUBISECT_WAIT(...) __VA_ARGS__

#endif
#endif
