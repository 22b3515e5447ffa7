# find_package(cubisect) gives cubisect::stages, cubisect::timers and, where Fortran is enabled, cubisect::timers_fortran.

get_filename_component(_cubisect_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_cubisect_prefix "${_cubisect_prefix}/../../.." ABSOLUTE)

if(NOT TARGET cubisect::timers)
  add_library(cubisect::timers STATIC IMPORTED)
  # FindThreads does not work in a project that has only Fortran.
  set_target_properties(cubisect::timers PROPERTIES
    IMPORTED_LOCATION "${_cubisect_prefix}/lib/libcubisect_timers.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_cubisect_prefix}/include"
    INTERFACE_LINK_LIBRARIES pthread)
endif()

if(NOT TARGET cubisect::stages)
  add_library(cubisect::stages INTERFACE IMPORTED)
  set_target_properties(cubisect::stages PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_cubisect_prefix}/include")
endif()

# A compiled module suits one compiler only, so the project's own compiles it.
if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET cubisect::timers_fortran)
  set(_cubisect_modules "${CMAKE_CURRENT_BINARY_DIR}/cubisect_modules")
  add_library(cubisect_timers_fortran STATIC EXCLUDE_FROM_ALL "${_cubisect_prefix}/include/cubisect/timers.f90")
  set_target_properties(cubisect_timers_fortran PROPERTIES
    Fortran_FORMAT FREE
    Fortran_MODULE_DIRECTORY "${_cubisect_modules}"
    POSITION_INDEPENDENT_CODE ON)
  target_include_directories(cubisect_timers_fortran PUBLIC "${_cubisect_modules}")
  target_link_libraries(cubisect_timers_fortran PUBLIC cubisect::timers)
  add_library(cubisect::timers_fortran ALIAS cubisect_timers_fortran)
  unset(_cubisect_modules)
endif()

unset(_cubisect_prefix)
