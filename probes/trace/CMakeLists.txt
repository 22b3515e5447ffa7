cubisect_library(trace cubisect_profile PRIVATE PkgConfig::re2 PkgConfig::xxhash nlohmann_json::nlohmann_json)
if(CUBISECT_CUDA)
  # Headers only: cubisect links no CUDA library.
  target_include_directories(cubisect_trace SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_source_files_properties(occupancy.cpp PROPERTIES COMPILE_DEFINITIONS CUBISECT_CUDA)
endif()
