# shellcheck shell=bash
# Configures and builds with what packages.sh and cuda.sh provide.

build=${root:?}/build
jobs=${CUBISECT_JOBS:-$(nproc)}

# provide_build ON|OFF: all that a build needs, with or without the tests.
provide_build() {
  provide build
  if [[ $1 == ON ]]; then provide_toolchain toolchain testlibs; else provide_toolchain toolchain; fi
  provide_cuda
}

# configure FOLDER CMAKE_ARGUMENT...
configure() {
  local folder=$1 compiler=${CXX:-c++} toolkit=${cuda:-none} options=(-G Ninja) more
  shift
  read -ra more <<<"${CUBISECT_CMAKE_ARGS:-}"
  # CMake's cache would go on naming the files of the last compiler or toolkit, and the last probe would stay.
  grep -qsxF -- "compiler $compiler" "$folder/toolchain.txt" || options+=(--fresh)
  if ! grep -qsxF -- "cuda $toolkit" "$folder/toolchain.txt"; then
    options+=(-U 'CUDA*')
    rm -rf -- "$folder/lib/cubisect"
  fi
  if [[ $toolkit == none ]]; then
    options+=(-DCUBISECT_CUDA=OFF)
  else
    options+=(-DCUBISECT_CUDA=ON "-DCUDAToolkit_ROOT=$toolkit")
  fi
  if has_private_toolchain; then options+=("-DCMAKE_PREFIX_PATH=${deps:?}/toolchain"); fi
  # The programs in this prefix bring libraries of their own, which must not be mistaken for the toolchain's.
  options+=("-DCMAKE_IGNORE_PREFIX_PATH=$deps/tools")
  cmake -S "$root" -B "$folder" --log-level=WARNING "${options[@]}" \
    "-DCUBISECT_WERROR=${CUBISECT_WERROR:-OFF}" "-DCUBISECT_SHARED_DATA=${CUBISECT_SHARED_DATA:-}" "$@" \
    "${more[@]}" >&2
  printf 'compiler %s\ncuda %s\n' "$compiler" "$toolkit" >"$folder/toolchain.txt"
}

# build_project ON|OFF: builds into build/, with or without the tests.
build_project() {
  if [[ -n ${CUBISECT_SHARED_DATA:-} ]]; then
    CUBISECT_SHARED_DATA=$(realpath -e -- "$CUBISECT_SHARED_DATA") ||
      fail "CUBISECT_SHARED_DATA names no folder" "correct it, or unset it to skip the tests that read public samples"
  fi
  provide_build "$1"
  configure "$build" "-DCUBISECT_TESTS=$1" -DCUBISECT_PRECOMPILE=ON
  cmake --build "$build" --parallel "$jobs" >&2
  [[ -n $cuda ]] || report_missing_cuda
}

# run_end_to_end BUILD_FOLDER PYTEST_ARGUMENT...: these tests mostly wait, so two run for each core.
run_end_to_end() {
  if command -v nvcc >/dev/null; then provide_cuda_tools; fi
  CUBISECT_BINARY=$1/bin/cubisect "$(python_with pytest,xdist)" -m pytest -q -n $((2 * jobs)) "$root/tests/e2e" "${@:2}"
}

# configure_with_clang FOLDER CMAKE_ARGUMENT...: with the pinned clang, and the tests.
configure_with_clang() {
  provide_build ON
  conda_provide lint "$(rows lint)"
  CXX=${deps:?}/lint/bin/clang++-22 CUBISECT_WERROR=OFF configure "$1" -DCUBISECT_TESTS=ON -DCUBISECT_PRECOMPILE=ON \
    -DCMAKE_BUILD_TYPE=None "${@:2}"
}

# build_sanitized TARGET...: one build serves the sanitized tests and the fuzzers.
build_sanitized() {
  configure_with_clang "$build/sanitize" -DCUBISECT_SANITIZE=ON -DCMAKE_CXX_FLAGS=-w
  cmake --build "$build/sanitize" --parallel "$jobs" --target "$@" >&2
}

# build_with_cuda_12 FOLDER: builds just what depends on CUDA's version, with conda-forge's toolkit.
build_with_cuda_12() (
  provide build
  provide_toolchain toolchain
  cuda=$(private_toolkit) || fail "conda-forge's CUDA could not be installed" "put micromamba, mamba or conda on PATH"
  configure "$1" -DCUBISECT_TESTS=OFF
  cmake --build "$1" --parallel "$jobs" --target cubisect_probe cubisect_device_program \
    probes/trace/CMakeFiles/cubisect_trace.dir/occupancy.cpp.o >&2
  [[ $(ldd "$1/lib/cubisect/libcubisect_probe.so") == *"libcupti.so.12 => $cuda/"* ]] ||
    fail "the probe in $1 does not load the CUPTI of $cuda" "see which toolkit CMake found, in $1/CMakeCache.txt"
)
