// Kernels whose symbols differ from build to build, and kernels for checking the hash of the machine code.
// Each of the macros stands for an edit.
#ifndef KERNEL_FACTOR
#define KERNEL_FACTOR 2.f
#endif
#ifndef CALLEE_FACTOR
#define CALLEE_FACTOR 3.f
#endif
#ifndef POINTEE_FACTOR
#define POINTEE_FACTOR 5.f
#endif

namespace {
__global__ void anonymous(float* x) { *x += 1; }
}  // namespace
static __global__ void file_local(float* x) { *x += 2; }

__global__ void edited(float* x) { *x = *x * KERNEL_FACTOR + 1; }

__device__ __noinline__ float inner(float x) { return x * CALLEE_FACTOR + 1; }
__device__ __noinline__ float outer(float x) { return inner(x) * x; }
__global__ void caller(float* x) { *x = outer(*x); }

__device__ float scale(float x) { return x * POINTEE_FACTOR + 1; }
__device__ float shift(float x) { return x + 1; }
__device__ float (*functions[])(float) = {scale, shift};
__global__ void indirect(float* x, int which) { *x = functions[which](*x); }

// Launchers of the shape that Kokkos and alpaka have.
namespace Kokkos::Impl {
template <typename Functor, typename Policy>
struct ParallelFor {
  Functor functor;
};
template <typename Driver>
__global__ void cuda_parallel_launch_local_memory(Driver driver, float* x) {
  driver.functor(x);
}
}  // namespace Kokkos::Impl

namespace alpaka::detail {
template <typename Functor, typename Index>
__global__ void gpuKernel(Functor functor, float* x) {
  functor(x);
}
}  // namespace alpaka::detail

namespace app {

template <typename Policy, typename Functor>
void parallel_for(Functor functor, float* x) {
  Kokkos::Impl::cuda_parallel_launch_local_memory<<<1, 32>>>(Kokkos::Impl::ParallelFor<Functor, Policy>{functor}, x);
}

template <int Tag>
struct Axpy {
  __device__ void operator()(float* x) const { *x += Tag; }
};
struct Smooth : Axpy<1> {};
struct Relax : Axpy<2> {};

template <int Depth>
struct Layer {};
template <int Depth, typename... Layers>
struct Deep : Deep<Depth - 1, Layer<Depth>, Layers...> {};
template <typename... Layers>
struct Deep<0, Layers...> {
  using Type = Deep;
};
using LongType = Deep<120>::Type;

template <typename Type>
__global__ void long_name(float* x) {
  *x += 3;
}

void advance(float* x) {
  parallel_for<int>([] __device__(float* y) { *y += 4; }, x);
  parallel_for<int>([] __device__(float* y) { *y += 5; }, x);
}

}  // namespace app

int main() {
  float* x = nullptr;
  cudaMalloc(&x, sizeof *x);
  anonymous<<<1, 32>>>(x);
  file_local<<<1, 32>>>(x);
  edited<<<1, 32>>>(x);
  caller<<<1, 32>>>(x);
  indirect<<<1, 32>>>(x, 0);
  app::parallel_for<int>(app::Axpy<3>{}, x);
  app::parallel_for<app::LongType>(app::Relax{}, x);
  alpaka::detail::gpuKernel<app::Smooth, int><<<1, 32>>>({}, x);
  app::long_name<app::LongType><<<1, 32>>>(x);
  app::advance(x);
  return cudaDeviceSynchronize();
}
