// Each step is an NVTX range. The commit gives four times the bytes to the upload before its kernel, and to the
// download after it, which is awaited outside the range.
#include <nvtx3/nvToolsExt.h>
#include <vector>

#include "common.cuh"

__global__ void infer(float* x) { chain(x, 300000); }

int main() {
  const std::vector<float> input(CHANGE ? 1 << 22 : 1 << 20);
  float* x = floats(1 << 24);
  float* output = nullptr;
  OK(cudaMallocHost(&output, sizeof(float) << 24));
  timed(40, [&](int) {
    nvtxRangePushA("step");
    OK(cudaMemcpy(x, input.data(), input.size() * sizeof(float), cudaMemcpyHostToDevice));
    infer<<<132, 128>>>(x);
    OK(cudaMemcpyAsync(output, x, 4 * input.size() * sizeof(float), cudaMemcpyDeviceToHost));
    nvtxRangePop();
    OK(cudaDeviceSynchronize());
  });
}
