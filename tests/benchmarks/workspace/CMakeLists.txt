add_executable(workspace_benchmark EXCLUDE_FROM_ALL workspace_benchmark.cpp)
target_link_libraries(workspace_benchmark PRIVATE cubisect_workspace benchmark::benchmark_main)
# Beside cubisect, so that it finds the process guard the same way.
set_target_properties(workspace_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CUBISECT_BIN_DIR}")
