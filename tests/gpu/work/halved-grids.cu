// One kernel at sizes in powers of two. The commit gives each thread two elements, so each size gets the grid of the
// next smaller one, and is no slower for it.
#include "common.cuh"

constexpr int per_thread = CHANGE ? 2 : 1;

__global__ void scale(float* x) {
  float* own = x + blockIdx.x * blockDim.x * per_thread + threadIdx.x;
  float values[per_thread];
  for (int n = 0; n < per_thread; ++n) {
    values[n] = own[n * blockDim.x];
  }
  for (int n = 0; n < per_thread; ++n) {
    own[n * blockDim.x] = values[n] * 0.5f + 1;
  }
}

int main() {
  float* x = floats(1 << 27);
  timed(20, [&](int) {
    for (int size = 1 << 24; size <= 1 << 27; size *= 2) {
      scale<<<size / 256 / per_thread, 256>>>(x);
    }
  });
}
