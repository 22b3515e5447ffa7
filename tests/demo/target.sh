# shellcheck shell=bash
# Finds out what the demo can be built for.

# Prints the architecture of the GPU that CUDA will use first, such as sm_90; fails where there is none.
gpu_architecture() {
  local visible=${CUDA_VISIBLE_DEVICES-0} capability
  [[ -n $visible ]] || return 1
  # Under Slurm or MIG, nvidia-smi does not know the card by CUDA's name for it.
  capability=$(nvidia-smi --id="${visible%%,*}" --query-gpu=compute_cap --format=csv,noheader 2>/dev/null) ||
    capability=$(nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader 2>/dev/null) || return 1
  [[ $visible != -* && $capability =~ ^[0-9]+\.[0-9]$ ]] && echo "sm_${capability/./}"
}

# why_no_gpu CUBISECT: prints what keeps the demo off the GPU, or nothing.
why_no_gpu() {
  if ! gpu_architecture >/dev/null; then
    echo "there is no NVIDIA GPU here"
  elif ! command -v nvcc >/dev/null; then
    echo "nvcc is not on PATH"
  elif [[ ! -f ${1%/*}/../lib/cubisect/libcubisect_probe.so ]]; then
    echo "this cubisect was built without CUDA"
  fi
}
