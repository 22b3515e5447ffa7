cubisect_add_subdirectories()

# test_timers.py builds this by itself; here it gets the compile command that clang-tidy needs.
add_library(timed_sample OBJECT EXCLUDE_FROM_ALL e2e/timers/weigh.cpp)
target_link_libraries(timed_sample PRIVATE cubisect_timers)

# Their tests compile these. The target gives clang-tidy their flags.
add_library(host_programs OBJECT EXCLUDE_FROM_ALL e2e/host_habits.cpp e2e/host_work.cpp)
