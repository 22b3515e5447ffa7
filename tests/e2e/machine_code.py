"""Kernels of a chosen size, as PTX, and what `ptxas -v` says of them."""

import re
import shutil

import pytest

needs_cuda_tools = pytest.mark.skipif(
    not (shutil.which("nvcc") and shutil.which("cuobjdump")), reason="needs nvcc and cuobjdump"
)


def kernel(name, values=1, limit=None, local=0, shared=0):
    """Keeps so many values alive in at most `limit` registers, beside so many bytes of local and shared memory."""
    lines = [f".reg .b32 %v<{values}>;", ".reg .b64 %a<3>;", "ld.param.u64 %a0, [data];"]
    lines += [f"ld.volatile.global.b32 %v{n}, [%a0+{4 * n}];" for n in range(values)]
    for space, size in (("local", local), ("shared", shared)):
        if size:
            lines += [f".{space} .align 4 .b8 own_{space}[{size}];", f"mov.u64 %a1, own_{space};"]
            lines += ["cvt.u64.u32 %a2, %v0;", "add.u64 %a2, %a2, %a1;", f"st.{space}.b32 [%a2], %v0;"]
            lines += [f"st.{space}.b32 [%a1], 1;", f"ld.{space}.b32 %v0, [%a2+4];"]
    lines += [f"st.volatile.global.b32 [%a0+{4 * n}], %v{n};" for n in range(values)]
    bound = f".maxnreg {limit}" if limit else ""
    return f".visible .entry {name}(.param .u64 data) {bound}\n{{\n" + "\n".join(lines) + "\nret;\n}\n"


def module(*kernels):
    return ".version 8.0\n.target sm_75\n.address_size 64\n" + "".join(kernels)


def code_recipe(**keys):
    """Assembles kernels.ptx, which takes a small part of the time that a .cu file would."""
    command = ["ptxas", "-arch=sm_90", "kernels.ptx", "-o", "{build}/kernels.cubin"]
    return {
        "name": "sample",
        "toolchain": [["echo", "ptxas"]],
        "build": [{"name": "assemble", "command": command}],
        "benchmarks": [{"name": "kernels", "profiler": "code", "binaries": ["{build}/*.cubin"]}],
        **keys,
    }


def ptxas_figures(log):
    """By architecture and symbol."""
    figures = {}
    for part in log.split("Compiling entry function ")[1:]:
        symbol, arch = re.findall("'(.*?)'", part)[:2]
        stack, stores, loads = map(int, re.findall(r"(\d+) bytes (?:stack frame|spill)", part)[:3])
        figures[arch, symbol] = {
            "registers": int(re.findall(r"Used (\d+) registers", part)[0]),
            "stack": stack,
            "spills": stores + loads,
            "shared": int([*re.findall(r"(\d+) bytes smem", part), 0][0]),
        }
    return figures
