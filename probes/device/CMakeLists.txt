cubisect_library(device cubisect_profile)

if(NOT CUBISECT_CUDA)
  return()
endif()

# Machine code for each generation that this nvcc knows, all from the oldest one's PTX: -arch=all-major would compile the
# source anew for each.
execute_process(COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "sm_[0-9]+" codes "${known}")
list(FILTER codes INCLUDE REGEX "(0|_75)$")
list(SORT codes COMPARE NATURAL)
list(GET codes 0 oldest)
string(REPLACE sm_ compute_ ptx ${oldest})
list(JOIN codes , codes)

# One call of nvcc: enabling CMake's CUDA language would slow every configuration down for this one program.
# nvcc refuses the newest clang, which the sanitizers' build uses, and finds g++ by itself.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(host_compiler -ccbin "${CMAKE_CXX_COMPILER}")
endif()
set(program "${CUBISECT_LIB_DIR}/cubisect-device")
file(GLOB program_headers CONFIGURE_DEPENDS *.cuh)
add_custom_command(OUTPUT "${program}"
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${CUBISECT_LIB_DIR}"
  COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -O2 -std=c++17 -arch=${ptx} -code=${codes},${ptx}
          -Wno-deprecated-gpu-targets -Xfatbin -compress-all -I "${PROJECT_SOURCE_DIR}" ${host_compiler}
          -o "${program}" "${CMAKE_CURRENT_SOURCE_DIR}/main.cu"
  DEPENDS main.cu ${program_headers}
  VERBATIM)
add_custom_target(cubisect_device_program ALL DEPENDS "${program}")
