add_executable(plan_benchmark EXCLUDE_FROM_ALL plan_benchmark.cpp)
target_link_libraries(plan_benchmark PRIVATE cubisect_flags cubisect_git benchmark::benchmark_main)
target_compile_definitions(plan_benchmark PRIVATE CUBISECT_FLAGS_DIR="${PROJECT_SOURCE_DIR}/flags")
