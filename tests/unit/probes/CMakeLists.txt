cubisect_unit_tests(probes cubisect_readers)
if(CUBISECT_CUDA)
  target_compile_definitions(probes_test PRIVATE CUBISECT_CUDA)
endif()
