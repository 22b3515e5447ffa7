#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <type_traits>

// Owners for the CUDA runtime's handles.
namespace cubisect::device {

inline void require(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(status));
  }
}

template <auto release>
struct Releaser {
  template <typename T>
  void operator()(T* handle) const {
    release(handle);
  }
};

template <typename T>
using DeviceMemory = std::unique_ptr<T, Releaser<cudaFree>>;
using Event = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Releaser<cudaEventDestroy>>;
using Stream = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Releaser<cudaStreamDestroy>>;

template <typename T>
DeviceMemory<T> allocate(std::size_t count) {
  T* memory = nullptr;
  require(cudaMalloc(&memory, count * sizeof(T)));
  return DeviceMemory<T>(memory);
}

/// Records it on the default stream, which waits for all the others, as they do for it.
inline Event record_event() {
  cudaEvent_t event = nullptr;
  require(cudaEventCreate(&event));
  Event owned(event);
  require(cudaEventRecord(event));
  return owned;
}

inline Stream make_stream() {
  cudaStream_t stream = nullptr;
  require(cudaStreamCreate(&stream));
  return Stream(stream);
}

inline int attribute(cudaDeviceAttr which, int card) {
  int value = 0;
  require(cudaDeviceGetAttribute(&value, which, card));
  return value;
}

}  // namespace cubisect::device
