"""Launches kernels through PyTorch or CuPy. usage: frameworks.py torch|torch_profiler|cupy"""

import importlib
import sys

if sys.argv[1] == "cupy":
    cupy = importlib.import_module("cupy")
    kernel = cupy.RawKernel('extern "C" __global__ void twice(float* x) { *x *= 2; }', "twice")
    values = cupy.zeros(1, dtype="float32")
    for _ in range(20):
        kernel((1,), (1,), (values,))
else:
    torch = importlib.import_module("torch")
    values = torch.ones(256, 256, device="cuda")
    for _ in range(20):
        torch.softmax(values @ values, dim=0)
    if sys.argv[1] == "torch_profiler":
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
            torch.softmax(values @ values, dim=0)
    torch.cuda.synchronize()
