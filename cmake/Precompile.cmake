# Most of a small file's compile time goes into the same standard, fmt and test headers, so they are parsed once.
# Much of the rest goes into the same templates, so with CUBISECT_UNITY each library is compiled as one file.
# Off by default: ccache needs telling to cache their users, and an edit then compiles its whole library again.

# Makes a target whose only product is the given headers, precompiled.
function(cubisect_precompiled_headers target)
  set(source "${PROJECT_BINARY_DIR}/${target}.cpp")
  file(CONFIGURE OUTPUT "${source}" CONTENT "")
  add_library(${target} OBJECT EXCLUDE_FROM_ALL "${source}")
  target_link_libraries(${target} PRIVATE cubisect_options fmt::fmt)
  target_precompile_headers(${target} PRIVATE ${ARGN})
endfunction()

# A file with options of its own, such as another -O, cannot use them.
function(cubisect_skip_special_sources target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_source_file_property(options "${source}" TARGET_DIRECTORY ${target} COMPILE_OPTIONS)
    if(options)
      set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()

# Lets each target below FOLDER use the precompiled headers that its CUBISECT_HEADERS property names.
function(cubisect_reuse_headers folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(headers ${target} CUBISECT_HEADERS)
    get_target_property(position_independent ${target} POSITION_INDEPENDENT_CODE)
    if(headers AND NOT position_independent)
      target_precompile_headers(${target} REUSE_FROM ${headers})
      set_target_properties(${target} PROPERTIES UNITY_BUILD ${CUBISECT_UNITY} UNITY_BUILD_BATCH_SIZE 0)
      cubisect_skip_special_sources(${target})
      # Where a target's flags do not suit them, the compiler reads the headers themselves.
      target_compile_options(${target} PRIVATE -Wno-error=invalid-pch)
    endif()
  endforeach()
  get_directory_property(folders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(below IN LISTS folders)
    cubisect_reuse_headers("${below}")
  endforeach()
endfunction()

set(common_headers
  <algorithm> <chrono> <cmath> <filesystem> <fstream> <functional> <map> <memory> <optional> <set> <span> <sstream>
  <string> <unordered_map> <unordered_set> <variant> <vector> <fmt/format.h> <fmt/ranges.h>)
cubisect_precompiled_headers(library_headers ${common_headers})
set_target_properties(cubisect PROPERTIES CUBISECT_HEADERS library_headers)

if(CUBISECT_TESTS)
  cubisect_precompiled_headers(test_headers ${common_headers} <gmock/gmock.h> <gtest/gtest.h> <rapidcheck.h>)
  target_link_libraries(test_headers PRIVATE GTest::gmock_main rapidcheck)
  target_compile_options(test_headers PRIVATE -O0)
  set_target_properties(cubisect_fuzz histories_benchmark narrowing_simulation nightly_simulation search_simulation
    PROPERTIES CUBISECT_HEADERS library_headers)
endif()

cubisect_reuse_headers("${PROJECT_SOURCE_DIR}")
