add_executable(nightly_simulation EXCLUDE_FROM_ALL simulation.cpp site.cpp)
target_link_libraries(nightly_simulation PRIVATE cubisect_investigate)
target_compile_definitions(nightly_simulation PRIVATE NOISE_FILE="${CMAKE_CURRENT_SOURCE_DIR}/../search/noise.tsv")
# It starts git through the guard, which is looked for beside the program's folder.
set_target_properties(nightly_simulation PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/benchmarks")
