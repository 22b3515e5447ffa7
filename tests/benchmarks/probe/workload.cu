// An event loop shaped like a tracking chain: kernels of 2 us to 1 ms, each with another occupancy limiter.
// usage: workload events N | tiny N | graph N
#include <thrust/device_ptr.h>
#include <thrust/sort.h>
#include <chrono>
#include <cstdio>
#include <cstring>
#define OK(x)                                                 \
  do {                                                        \
    cudaError_t e = (x);                                      \
    if (e) {                                                  \
      fprintf(stderr, "%s: %s\n", #x, cudaGetErrorString(e)); \
      exit(1);                                                \
    }                                                         \
  } while (0)
__global__ void tiny(float* x) { x[threadIdx.x] += 1; }
__global__ void fill(unsigned* k, int n, unsigned s) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    unsigned h = (i + s) * 2654435761u;
    k[i] = h ^ (h >> 13);
  }
}
__global__ void stream(float* a, const float* b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    a[i] = a[i] * .5f + b[i];
  }
}
__global__ void gather(float* a, const float* b, const unsigned* k, int n, int m) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    a[i] = b[k[i] % m];
  }
}
__global__ void histogram(unsigned* h, const unsigned* k, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    atomicAdd(h + (k[i] & 255), 1);
  }
}
template <int R>
__global__ void registers(float* a, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v[R];
#pragma unroll
  for (int j = 0; j < R; j++) {
    v[j] = a[i] + j;
  }
  for (int r = 0; r < rounds; r++)
#pragma unroll
    for (int j = 0; j < R; j++) {
      v[j] = v[j] * .999f + v[(j + 1) % R] * .001f;
    }
  float s = 0;
#pragma unroll
  for (int j = 0; j < R; j++) {
    s += v[j];
  }
  a[i] = s / R;
}
template <int Tag>
__global__ void shared(float* a, int words) {
  extern __shared__ float t[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int j = threadIdx.x; j < words; j += blockDim.x) {
    t[j] = a[i];
  }
  __syncthreads();
  a[i] = t[(threadIdx.x * 7) % words];
}
__global__ void odd_block(float* a) { a[blockIdx.x * blockDim.x + threadIdx.x] *= .9f; }
int main(int, char** v) {
  int count = atoi(v[2]), n = 1 << 26, m = 1 << 20;
  float *a, *b;
  unsigned *k, *h;
  OK(cudaMalloc(&a, n * 4));
  OK(cudaMalloc(&b, n * 4));
  OK(cudaMalloc(&k, n * 4));
  OK(cudaMalloc(&h, 1024));
  OK(cudaMemset(a, 1, n * 4));
  OK(cudaMemset(b, 2, n * 4));
  OK(cudaFuncSetAttribute(shared<100>, cudaFuncAttributeMaxDynamicSharedMemorySize, 100 << 10));
  OK(cudaFuncSetAttribute(shared<8>, cudaFuncAttributePreferredSharedMemoryCarveout, 10));
  tiny<<<1, 32>>>(a);
  OK(cudaDeviceSynchronize());
  auto t0 = std::chrono::steady_clock::now();
  if (!strcmp(v[1], "tiny")) {
    for (int i = 0; i < count; i++) {
      tiny<<<1, 32>>>(a);
    }
  } else if (!strcmp(v[1], "graph")) {
    cudaStream_t s;
    cudaGraph_t g;
    cudaGraphExec_t x;
    OK(cudaStreamCreate(&s));
    OK(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 100; i++) {
      tiny<<<1, 32, 0, s>>>(a);
    }
    OK(cudaStreamEndCapture(s, &g));
    OK(cudaGraphInstantiate(&x, g, 0));
    for (int i = 0; i < count / 100; i++) {
      OK(cudaGraphLaunch(x, s));
    }
  } else {
    for (int e = 0; e < count; e++) {
      fill<<<m / 256, 256>>>(k, m, e);
      stream<<<n / 256, 256>>>(a, b, n);
      gather<<<m / 128, 128>>>(a, b, k, m, n);
      histogram<<<m / 256, 256>>>(h, k, m);
      registers<64><<<2048, 128>>>(a, 200);
      registers<160><<<1024, 96>>>(a, 200);
      shared<32><<<4096, 128, 32 << 10>>>(a, 8 << 10);
      shared<100><<<1024, 256, 100 << 10>>>(a, 25 << 10);
      shared<8><<<4096, 128, 8 << 10>>>(a, 2 << 10);
      shared<7><<<4096, 64, 7 << 10>>>(a, 7 << 8);
      odd_block<<<8192, 40>>>(a);
      tiny<<<1, 32>>>(a);
      thrust::sort(thrust::device_ptr<unsigned>(k), thrust::device_ptr<unsigned>(k + m));
    }
  }
  OK(cudaGetLastError());
  OK(cudaDeviceSynchronize());
  printf("loop_s %.4f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - t0).count());
}
