add_executable(narrowing_simulation EXCLUDE_FROM_ALL simulation.cpp ../../unit/narrow/fake_commit.cpp)
target_link_libraries(narrowing_simulation PRIVATE cubisect_narrow)
