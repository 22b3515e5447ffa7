file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cubisect ${sources})
target_link_libraries(cubisect PRIVATE cubisect_investigate cubisect_report CLI11::CLI11 nlohmann_json::nlohmann_json
  PkgConfig::re2)
add_dependencies(cubisect cubisect_stacks)
if(CUBISECT_CUDA)
  add_dependencies(cubisect cubisect_probe cubisect_stopwatch)
endif()
set_target_properties(cubisect PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CUBISECT_BIN_DIR}")
set_source_files_properties(catalogue.cpp PROPERTIES COMPILE_DEFINITIONS "CUBISECT_VERSION=\"${PROJECT_VERSION}\"")
# These run once, and optimising the parser takes longer than any other file.
set_source_files_properties(parser.cpp catalogue.cpp PROPERTIES COMPILE_OPTIONS -O0)

set(share "${PROJECT_BINARY_DIR}/share")
add_custom_command(TARGET cubisect POST_BUILD
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${share}/man/man1"
  COMMAND cubisect manual > "${share}/man/man1/cubisect.1"
  VERBATIM)
configure_file(completion/cubisect.bash "${share}/bash-completion/completions/cubisect" COPYONLY)
configure_file(completion/cubisect.zsh "${share}/zsh/site-functions/_cubisect" COPYONLY)
configure_file(completion/cubisect.fish "${share}/fish/vendor_completions.d/cubisect.fish" COPYONLY)
