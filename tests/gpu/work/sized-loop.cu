// Sizes its loop from trial runs, as Google Benchmark does. The commit makes each launch a quarter slower.
#include "common.cuh"

__global__ void fit(float* x) { chain(x, CHANGE ? 25000 : 20000); }

int main() {
  constexpr double least_ms = 200;
  float* x = floats(256);
  for (int count = 1;;) {
    const double start = now_ms();
    for (int n = 0; n < count; ++n) {
      fit<<<1, 256>>>(x);
    }
    OK(cudaDeviceSynchronize());
    const double ms = now_ms() - start;
    if (ms >= least_ms) {
      std::printf("loop %.6f ms\n", ms / count);
      return 0;
    }
    count = ms > least_ms / 10 && count > 1 ? static_cast<int>(count * 1.4 * least_ms / ms) : count * 10;
  }
}
