cubisect_unit_tests(flags cubisect_flags cubisect_git nlohmann_json::nlohmann_json)
target_compile_definitions(flags_test PRIVATE CUBISECT_FLAGS_DIR="${PROJECT_SOURCE_DIR}/flags")
