// Three ways for one line to slow a kernel: STRIDE 33 (line 11), BANKS 32 (line 13) and REAL double (line 17).
// clang-format off
#define STRIDE 1
#define BANKS 1
#define REAL float
__global__ void work(const float* in, float* out, unsigned n) {
  __shared__ float tile[32 * 33];
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < 8; k++) {
    float x = in[(i * STRIDE + k * 65536u) & (n - 1)];
    for (int j = 0; j < 4; j++) {
      ((volatile float*)tile)[(threadIdx.x & 31) * BANKS + j] = x;
      sum += ((volatile float*)tile)[threadIdx.x + j];
    }
    for (int j = 0; j < 4; j++)
      sum = sum * 0.5f + sqrt(REAL(x) + j);
  }
  out[i] = sum;
}
#include <cstdio>
int main() {
  unsigned n = 1 << 24;
  float *in, *out, ms;
  cudaMalloc(&in, n * 4), cudaMalloc(&out, n * 4), cudaMemset(in, 1, n * 4);
  cudaEvent_t a, b;
  cudaEventCreate(&a), cudaEventCreate(&b);
  work<<<n / 256, 256>>>(in, out, n);
  cudaEventRecord(a);
  for (int i = 0; i < 30; i++) work<<<n / 256, 256>>>(in, out, n);
  cudaEventRecord(b), cudaEventSynchronize(b), cudaEventElapsedTime(&ms, a, b);
  printf("ms %.3f\n", ms);
}
