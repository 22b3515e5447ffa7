cubisect_library(process cubisect_flags PRIVATE PkgConfig::re2)

add_executable(cubisect_guard guard/main.cpp)
target_link_libraries(cubisect_guard PRIVATE cubisect_options)
# It starts once for every run, and loading an unused libstdc++ would double what that costs.
target_link_options(cubisect_guard PRIVATE LINKER:--as-needed)
set_target_properties(cubisect_guard PROPERTIES OUTPUT_NAME cubisect-guard RUNTIME_OUTPUT_DIRECTORY "${CUBISECT_LIB_DIR}")
add_dependencies(cubisect_process cubisect_guard)
