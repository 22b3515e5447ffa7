// Keeps the whole card busy with a kernel of many instructions: load plain|graph|contexts LAUNCHES
// It prints the time of its launches, and the most memory that it held.

#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

__global__ void wide(float* data) {
  float x = data[threadIdx.x];
  for (int round = 0; round < 4; ++round) {
#pragma unroll
    for (int n = 0; n < 2000; ++n) {
      x = __sinf(x) * static_cast<float>(n) + 1;
    }
  }
  data[threadIdx.x] = x;
}

static void run(int launches, bool as_graph) {
  float* data = nullptr;
  cudaMalloc(&data, 1024);
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  wide<<<1, 256, 0, stream>>>(data);
  as_graph ? cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) : cudaEventRecord(start, stream);
  for (int n = 0; n < launches; ++n) {
    wide<<<4096, 256, 0, stream>>>(data);
  }
  if (as_graph) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&ready, graph, 0);
    cudaEventRecord(start, stream);
    cudaGraphLaunch(ready, stream);
  }
  cudaEventRecord(end, stream);
  float ms = 0;
  if (cudaEventSynchronize(end) != cudaSuccess || cudaEventElapsedTime(&ms, start, end) != cudaSuccess) {
    std::exit(1);
  }
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);
  std::fprintf(stderr, "ms %.3f device_kb %zu\n", ms, (total - free) >> 10);
}

int main(int, char** words) {
  const std::string mode = words[1];
  run(std::atoi(words[2]), mode == "graph");
  if (mode == "contexts") {
    CUcontext second = nullptr;
#if CUDA_VERSION >= 13000
    cuCtxCreate(&second, nullptr, 0, 0);
#else
    cuCtxCreate(&second, 0, 0);
#endif
    run(std::atoi(words[2]), false);
    cuCtxDestroy(second);
  }
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.rfind("VmHWM", 0) == 0) {
      std::fprintf(stderr, "%s\n", line.c_str());
    }
  }
}
