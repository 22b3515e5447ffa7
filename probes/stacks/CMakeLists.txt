add_library(cubisect_stacks MODULE fault_guard.cpp recording.cpp sampler.cpp waits.cpp)
target_link_libraries(cubisect_stacks PRIVATE cubisect_options rt ${CMAKE_DL_LIBS})
# It is preloaded into other people's programs. With an unwinder of its own, it shares no lock with their exceptions.
target_compile_options(cubisect_stacks PRIVATE -O2 -fno-sanitize=all -fno-exceptions -ftls-model=initial-exec)
target_link_options(cubisect_stacks PRIVATE -fno-sanitize=all -static-libstdc++ -static-libgcc
  LINKER:--as-needed,--exclude-libs,ALL,-z,now)
set_target_properties(cubisect_stacks PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${CUBISECT_LIB_DIR}"
  CXX_VISIBILITY_PRESET hidden)
