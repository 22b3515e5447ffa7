// Marks wherever a program may have them. It is linked with other_file.cu, with and without -rdc, and checks its
// results.

#include <cooperative_groups.h>

#include <cstdio>
#include <thread>
#include <vector>

#include "shared.cuh"

void launch_other_file(float* values, cudaStream_t stream);

template <int rounds>
__global__ void looping(float* values) {
  CUBISECT_STAGE("outer");
  for (int round = 0; round < rounds; ++round) {
    CUBISECT_STAGE("round");
    values[threadIdx.x] = in_header(values[threadIdx.x]);
    CUBISECT_WAIT(cooperative_groups::this_thread_block().sync());
  }
}

// Half of each warp leaves before the barrier.
__global__ void returning(float* values) {
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  CUBISECT_STAGE("all");
  float value = spin(1);
  if (thread % 32 >= 16) {
    return;
  }
  value = spin(value);
  __syncthreads();
  CUBISECT_STAGE("half");
  values[thread] = spin(value);
}

__global__ void endless(float* values, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    CUBISECT_STAGE("again");
    values[threadIdx.x] += 1;
  }
}

__global__ void graphed(float* values) {
  CUBISECT_STAGE("unseen");
  values[threadIdx.x] = 1;
}

__global__ void unmarked(float* values) {
  __syncthreads();
  values[threadIdx.x] += 1;
}

int main() {
  float* values = nullptr;
  cudaMalloc(&values, 4096 * sizeof *values);
  cudaMemset(values, 0, 4096 * sizeof *values);
  returning<<<dim3(50, 30), dim3(16, 4)>>>(values);
  endless<<<8, 256>>>(values + 1024, 3000);

  std::vector<std::thread> threads;
  for (int number = 0; number < 3; ++number) {
    threads.emplace_back([=] {
      for (int launch = 0; launch < 300; ++launch) {
        looping<3><<<2, 48, 0, cudaStreamPerThread>>>(values);
        launch_other_file(values + 2048, cudaStreamPerThread);
        unmarked<<<2, 48, 0, cudaStreamPerThread>>>(values);
      }
      cudaStreamSynchronize(cudaStreamPerThread);
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  graphed<<<1, 32, 0, cudaStreamPerThread>>>(values + 3072);
  cudaStreamEndCapture(cudaStreamPerThread, &graph);
  cudaGraphInstantiateWithFlags(&runnable, graph, 0);
  cudaGraphLaunch(runnable, cudaStreamPerThread);
  cudaDeviceSynchronize();
  float results[2] = {};
  cudaMemcpy(results, values + 2048, sizeof(float), cudaMemcpyDeviceToHost);
  cudaMemcpy(results + 1, values + 3072, sizeof(float), cudaMemcpyDeviceToHost);

  cudaDeviceReset();
  cudaMalloc(&values, 4096 * sizeof *values);
  looping<2><<<2, 48>>>(values);
  const cudaError_t error = cudaDeviceSynchronize();
  std::printf("%s, results %g %g\n", cudaGetErrorName(error), results[0], results[1]);
  return error == cudaSuccess && results[0] == 2 && results[1] == 1 ? 0 : 1;
}
