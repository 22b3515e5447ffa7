configure_file(stages.cuh "${PROJECT_BINARY_DIR}/include/cubisect/stages.cuh" COPYONLY)
