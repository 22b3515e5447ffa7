# shellcheck shell=bash
# Chooses the CUDA toolkit: an installed one, else conda-forge's, else none.

# Whether this folder holds CUDA 12 or later with CUPTI, which some installers put in extras/.
is_usable_toolkit() {
  local release header
  release=$("$1/bin/nvcc" --version 2>/dev/null | sed -n 's/.*release \([0-9.]*\),.*/\1/p') || return 1
  at_least 12 "$release" || return 1
  for header in "$1"/{include,extras/CUPTI/include,targets/*/include}/cupti.h; do
    [[ ! -f $header ]] || return 0
  done
  return 1
}

installed_toolkit() {
  local nvcc folder on_path=''
  if nvcc=$(command -v nvcc); then on_path=$(dirname "$(dirname "$(realpath "$nvcc")")"); fi
  for folder in "${CUDAToolkit_ROOT:-}" "${CUDA_HOME:-}" "${CUDA_PATH:-}" "$on_path" /usr/local/cuda /opt/cuda; do
    if [[ -n $folder ]] && is_usable_toolkit "$folder"; then
      echo "$folder"
      return
    fi
  done
  return 1
}

private_toolkit() {
  local wanted
  mapfile -t wanted < <(rows cuda | packages conda)
  conda_install cuda "${wanted[@]}" && echo "${deps:?}/cuda"
}

# Sets `cuda` to the toolkit's folder and puts its nvcc on PATH, or leaves `cuda` empty.
provide_cuda() {
  cuda=''
  [[ ${CUBISECT_CUDA:-} != OFF ]] || return 0
  if cuda=$(installed_toolkit || private_toolkit); then
    [[ $(command -v nvcc) -ef $cuda/bin/nvcc ]] || PATH=$cuda/bin:$PATH
  elif [[ ${CUBISECT_CUDA:-} == ON ]]; then
    fail "CUBISECT_CUDA is ON, but there is no CUDA 12 or later with CUPTI" "$(how_to_get_cuda)"
  fi
}

provide_cuda_tools() {
  local wanted
  ! hash cuobjdump nvdisasm 2>/dev/null || return 0
  mapfile -t wanted < <(rows cuda_tools | packages conda)
  if conda_install cuda_tools "${wanted[@]}"; then
    PATH=$PATH:${deps:?}/cuda_tools/bin
  else
    say "cuobjdump or nvdisasm is missing, so what reads machine code is not tested"
  fi
}

how_to_get_cuda() {
  echo "set CUDA_HOME to a toolkit (12 or later, with CUPTI), or put micromamba, mamba or conda on PATH to fetch one"
}

report_missing_cuda() {
  say "built without CUDA: cubisect reads results and measures CPU programs, but cannot time kernels"
  if [[ ${CUBISECT_CUDA:-} == OFF ]]; then
    say "  unset CUBISECT_CUDA to build the probe"
  else
    say "  $(how_to_get_cuda)"
  fi
}
