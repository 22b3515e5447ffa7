// A CUDA program of our own for `cubisect doctor`: it launches one kernel, and checks what that computed.

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

void require(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    std::exit(1);
  }
}

__global__ void count_up(unsigned* values) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  values[index] = index + 1;
}

}  // namespace

int main() {
  constexpr unsigned blocks = 4096;
  constexpr unsigned threads = 256;
  std::vector<unsigned> values(blocks * threads);
  const std::size_t bytes = values.size() * sizeof(unsigned);
  unsigned* on_device = nullptr;
  require(cudaMalloc(&on_device, bytes));
  count_up<<<blocks, threads>>>(on_device);
  require(cudaGetLastError());
  require(cudaMemcpy(values.data(), on_device, bytes, cudaMemcpyDeviceToHost));
  for (unsigned index = 0; index < values.size(); ++index) {
    if (values[index] != index + 1) {
      std::fprintf(stderr, "the GPU computed %u in place of %u\n", values[index], index + 1);
      return 1;
    }
  }
}
