#include <dlfcn.h>

#include "common.cuh"

// The commit compiles and loads a module of PTX at every tenth step.
__global__ void advance(float* x) { chain(x, 25000); }
__global__ void finish(float* x) { chain(x, 25000); }

static void load_ptx() {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto load = reinterpret_cast<int (*)(void**, const char*)>(dlsym(driver, "cuModuleLoadData"));
  void* module = nullptr;
  if (load(&module, ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry nothing() { ret; }\n") != 0) {
    std::exit(9);
  }
}

int main() {
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  float* x = floats(1 << 16);
  timed(50, [&](int step) {
    advance<<<132, 128>>>(x);
    OK(cudaDeviceSynchronize());
    if (CHANGE && step % 10 == 9) {
      load_ptx();
    }
    finish<<<132, 128>>>(x);
  });
}
