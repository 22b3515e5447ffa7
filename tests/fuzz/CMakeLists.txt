# Only clang links this. run.sh builds it beside the sanitized tests, where the libraries are instrumented too.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cubisect_fuzz EXCLUDE_FROM_ALL ${sources})
target_link_libraries(cubisect_fuzz PRIVATE cubisect_explain cubisect_measure cubisect_project cubisect_report
  nlohmann_json::nlohmann_json PkgConfig::re2)
target_link_options(cubisect_fuzz PRIVATE -fsanitize=fuzzer)
set_source_files_properties(flags_targets.cpp
  PROPERTIES COMPILE_DEFINITIONS "CUBISECT_PRESET_DIR=\"${PROJECT_SOURCE_DIR}/flags/presets\"")
