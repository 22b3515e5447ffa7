# How every target is compiled, and where it lands. The build folder has the layout of an installation
# (bin/, lib/cubisect/, share/cubisect/), so cubisect finds its files the same way in both.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(CUBISECT_BIN_DIR "${PROJECT_BINARY_DIR}/bin")
set(CUBISECT_LIB_DIR "${PROJECT_BINARY_DIR}/lib/cubisect")
set(CUBISECT_SHARE_DIR "${PROJECT_BINARY_DIR}/share/cubisect")

add_library(cubisect_options INTERFACE)
target_include_directories(cubisect_options INTERFACE "${PROJECT_SOURCE_DIR}")
# Designated initialisers leave out the fields whose defaults are right.
target_compile_options(cubisect_options INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wconversion;-Wno-sign-conversion;-Wno-missing-field-initializers>"
  "$<$<AND:$<COMPILE_LANGUAGE:C,CXX>,$<BOOL:${CUBISECT_WERROR}>>:-Werror>"
  # g++ 12 sees overlapping copies in std::string's operator+ where there are none (GCC bug 105651).
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>"
  # It would take each file of a library that is compiled as one for a header.
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>")
# Some dependencies ask for it, and precompiled headers serve only the targets that agree on it.
target_compile_options(cubisect_options INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-pthread>)

# Makes cubisect_NAME from the .cpp files of the current folder. The remaining arguments are what it may use.
function(cubisect_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(cubisect_${name} STATIC ${sources})
  target_link_libraries(cubisect_${name} PUBLIC cubisect_options fmt::fmt ${ARGN})
  set_target_properties(cubisect_${name} PROPERTIES CUBISECT_HEADERS library_headers)
endfunction()

# Adds each folder below the current one that has a CMakeLists.txt.
function(cubisect_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory("${folder}")
  endforeach()
endfunction()

# Makes NAME_test from the .cpp files of the current folder. The remaining arguments are the libraries under test.
function(cubisect_unit_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE cubisect_options GTest::gmock_main rapidcheck ${ARGN})
  # Optimising test code costs more build time than it saves in running.
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES CUBISECT_HEADERS test_headers)
  gtest_discover_tests(${name}_test
    DISCOVERY_MODE PRE_TEST
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/tests"
    PROPERTIES ENVIRONMENT "CUBISECT_SHARED_DATA=${CUBISECT_SHARED_DATA}")
endfunction()
