add_executable(search_simulation EXCLUDE_FROM_ALL simulation.cpp world.cpp ../../unit/search/fake_project.cpp)
target_link_libraries(search_simulation PRIVATE cubisect_search)
target_compile_definitions(search_simulation PRIVATE NOISE_FILE="${CMAKE_CURRENT_SOURCE_DIR}/noise.tsv")
