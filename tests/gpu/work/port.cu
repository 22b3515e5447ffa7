// The commit moves a step from the host to the card. Kernels take longer in all, and the program far less long.
#include <vector>

#include "common.cuh"

constexpr int size = 1 << 18;

__global__ void fit(float* x) { chain(x, 20000); }
__global__ void smooth(float* x) { chain(x, 4000); }

int main() {
  float* x = floats(size);
  std::vector<float> values(size);
  timed(100, [&](int) {
    fit<<<size / 256, 256>>>(x);
    if (CHANGE) {
      smooth<<<size / 256, 256>>>(x);
    } else {
      OK(cudaMemcpy(values.data(), x, size * sizeof(float), cudaMemcpyDeviceToHost));
      for (int n = 1; n < size; ++n) {
        values[n] = (values[n] + values[n - 1]) / 2;
      }
      OK(cudaMemcpy(x, values.data(), size * sizeof(float), cudaMemcpyHostToDevice));
    }
  });
}
