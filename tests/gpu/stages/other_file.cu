#include "shared.cuh"

static __global__ void other_file(float* values) {
  CUBISECT_STAGE("own");
  values[threadIdx.x] = in_header(spin(values[threadIdx.x]));
}

void launch_other_file(float* values, cudaStream_t stream) { other_file<<<2, 48, 0, stream>>>(values); }
