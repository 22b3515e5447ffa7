// A kernel with four stages of known length. usage: planted [LAUNCHES [STEPS_IN_A_UNIT]]
// It prints the time of a unit of work, and the time that a warp took in the last launch by the kernel's own clock.

#include <cstdio>
#include <cstdlib>
#include <cubisect/stages.cuh>

#ifndef REFIT
#define REFIT 3
#endif

constexpr int blocks = 8;
constexpr int threads = 256;

__device__ long long nanoseconds() {
  long long time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// A chain of dependent instructions, whose time the program measures without marks. It is volatile,
// or the compiler would move it across the marks.
__device__ __noinline__ float work(float value, int steps) {
#pragma unroll 16
  for (int step = 0; step < steps; ++step) {
    asm volatile("fma.rn.f32 %0, %0, 0.999, 0.5;" : "+f"(value));
  }
  return value;
}

// One call for each unit, since a call has a cost of its own.
__device__ float work_for(int units, float value, int unit) {
#pragma unroll 1
  for (int done = 0; done < units; ++done) {
    value = work(value, unit);
  }
  return value;
}

__global__ void calibrate(float* tracks, long long* time, int units, int unit) {
  tracks[threadIdx.x] = work(tracks[threadIdx.x], unit);
  const long long start = nanoseconds();
  tracks[threadIdx.x] = work_for(units, static_cast<float>(start & 1), unit);
  *time = nanoseconds() - start;
}

__device__ float fit(float track, int warp, int unit) {
  CUBISECT_STAGE("load");
  track = work_for(1, track, unit);
  if (warp == 7) {
    return track;
  }
  CUBISECT_STAGE("search");
  track = work_for(1 + warp % 3, track, unit);
  if (threadIdx.x % 32 < 8) {
    CUBISECT_STAGE("refit");
    track = work_for(REFIT, track, unit);
  }
  __syncthreads();
  CUBISECT_STAGE("store");
  return work_for(1, track, unit);
}

__global__ void fit_tracks(float* tracks, long long* times, int unit) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  const long long start = nanoseconds();
  // Fetching the code takes a time that nobody planted.
  const float track = work(static_cast<float>(start & 1), unit / 16);
  tracks[thread] = fit(track, threadIdx.x / 32, unit);
  times[thread] = nanoseconds() - start;
}

int main(int count, char** words) {
  const int launches = count > 1 ? std::atoi(words[1]) : 8;
  const int unit = count > 2 ? std::atoi(words[2]) : 896;
  float* tracks = nullptr;
  long long* times = nullptr;
  cudaMalloc(&tracks, blocks * threads * sizeof *tracks);
  cudaMalloc(&times, blocks * threads * sizeof *times);
  constexpr int trial_units = 256;
  long long time = 0;
  calibrate<<<1, threads>>>(tracks, times, trial_units, unit);
  cudaMemcpy(&time, times, sizeof time, cudaMemcpyDeviceToHost);
  for (int launch = 0; launch < launches; ++launch) {
    fit_tracks<<<blocks, threads>>>(tracks, times, unit);
  }
  const double planted_ns = static_cast<double>(time) / trial_units;
  float track = 0;
  cudaMemcpy(&track, tracks, sizeof track, cudaMemcpyDeviceToHost);
  cudaMemcpy(&time, times, sizeof time, cudaMemcpyDeviceToHost);
  std::printf("unit %.0f ns, warp %lld ns, track %.0f\n", planted_ns, time, track);
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
