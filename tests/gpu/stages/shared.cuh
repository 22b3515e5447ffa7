#pragma once

#include <cubisect/stages.cuh>

__host__ __device__ inline float spin(float value) {
  for (int step = 0; step < 1000; ++step) {
    value = value * 0.5F + 1;
#ifdef __CUDA_ARCH__
    asm volatile("" : "+f"(value));
#endif
  }
  return value;
}

__host__ __device__ __noinline__ inline float in_header(float value) {
  CUBISECT_STAGE("in/header");
  return spin(value);
}
