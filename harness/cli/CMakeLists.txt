file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cubisect ${sources})
target_link_libraries(cubisect PRIVATE cubisect_workflows CLI11::CLI11)
set_target_properties(cubisect PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CUBISECT_BIN_DIR}")
set_source_files_properties(parser.cpp PROPERTIES
  COMPILE_DEFINITIONS "CUBISECT_VERSION=\"${PROJECT_VERSION}\""
  # It runs once, and optimising it takes longer than any other file.
  COMPILE_OPTIONS -O0)
