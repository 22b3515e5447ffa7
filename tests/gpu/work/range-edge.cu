// Each step is an NVTX range. The commit gives its upload, before the first kernel, four times the bytes.
#include <nvtx3/nvToolsExt.h>
#include <vector>

#include "common.cuh"

__global__ void infer(float* x) { chain(x, 300000); }

int main() {
  const std::vector<float> input(CHANGE ? 1 << 22 : 1 << 20);
  float* x = floats(1 << 22);
  timed(40, [&](int) {
    nvtxRangePushA("step");
    OK(cudaMemcpy(x, input.data(), input.size() * sizeof(float), cudaMemcpyHostToDevice));
    infer<<<132, 128>>>(x);
    OK(cudaDeviceSynchronize());
    nvtxRangePop();
  });
}
