cubisect_library(gpu cubisect_model cubisect_process cubisect_readers PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
if(CUBISECT_CUDA)
  # For the number in cupti_version.h only: cubisect itself links no CUDA library.
  get_target_property(cupti_includes CUDA::cupti INTERFACE_INCLUDE_DIRECTORIES)
  set_source_files_properties(machine.cpp PROPERTIES
    COMPILE_DEFINITIONS CUBISECT_CUDA INCLUDE_DIRECTORIES "${cupti_includes}")
endif()
