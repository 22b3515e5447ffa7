cubisect_library(process cubisect_flags PRIVATE PkgConfig::re2)

add_executable(cubisect_guard guard/main.cpp)
target_link_libraries(cubisect_guard PRIVATE cubisect_options)
# It starts once for every run, and loading an unused libstdc++ would double what that costs.
target_link_options(cubisect_guard PRIVATE LINKER:--as-needed)
if(CUBISECT_SANITIZE)
  # Starting AddressSanitizer for every run takes a quarter of the sanitized tests' time. UBSan stays.
  target_compile_options(cubisect_guard PRIVATE -fno-sanitize=address,fuzzer-no-link)
  target_link_options(cubisect_guard PRIVATE -fno-sanitize=address)
endif()
set_target_properties(cubisect_guard PROPERTIES OUTPUT_NAME cubisect-guard RUNTIME_OUTPUT_DIRECTORY "${CUBISECT_LIB_DIR}")
add_dependencies(cubisect_process cubisect_guard)

add_library(cubisect_files MODULE file_log/library.c file_log/compilers.c file_log/confine.c)
target_include_directories(cubisect_files PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_options(cubisect_files PRIVATE -O2 -Wall -Wextra -fno-builtin -fno-stack-protector -fno-sanitize=all)
# Before glibc 2.34, dlsym is in libdl.
target_link_options(cubisect_files PRIVATE -nodefaultlibs -nostartfiles -fno-sanitize=all
  LINKER:-Bsymbolic,--no-as-needed,-l:libdl.so.2)
target_link_libraries(cubisect_files PRIVATE gcc)
set_target_properties(cubisect_files PROPERTIES C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${CUBISECT_LIB_DIR}")
add_dependencies(cubisect_process cubisect_files)
