// Two instances of a template on one grid. The commit slows one, and makes the other faster by more.
#include "common.cuh"

template <bool is_long>
__global__ void fit(float* x) {
  chain(x, is_long ? (CHANGE ? 28000 : 40000) : (CHANGE ? 28000 : 20000));
}

int main() {
  float* x = floats(256);
  timed(100, [&](int) {
    fit<false><<<1, 256>>>(x);
    fit<true><<<1, 256>>>(x);
  });
}
