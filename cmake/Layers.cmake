# Which library may use which: those in the rows below its own, and those beside it if that makes no circle.
set(rows
  "report"
  "investigate results"
  "experiment project"
  "cluster"
  "measure"
  "search narrow explain workspace inspect gpu"
  "stats git process db"
  "model"
  "flags profile trace readers timer_records device"
  "base")

# Sets `used` to our libraries that one names, and theirs.
function(cubisect_libraries_used library path)
  get_target_property(named cubisect_${library} LINK_LIBRARIES)
  list(FILTER named INCLUDE REGEX "^cubisect_")
  list(TRANSFORM named REPLACE "^cubisect_" "")
  list(REMOVE_ITEM named options)
  foreach(other IN LISTS named)
    if(other IN_LIST path)
      message(FATAL_ERROR "these libraries use each other in a circle: ${path};${other}")
    endif()
    if(NOT other IN_LIST used)
      cubisect_libraries_used(${other} "${path};${other}")
      list(APPEND used ${other})
    endif()
  endforeach()
  set(used "${used}" PARENT_SCOPE)
endfunction()

set(empty_program "${PROJECT_BINARY_DIR}/layers/main.cpp")
file(CONFIGURE OUTPUT "${empty_program}" CONTENT "int main() {}\n")
add_library(empty_program OBJECT EXCLUDE_FROM_ALL "${empty_program}")
add_custom_target(layers)

set(above "")
foreach(row IN LISTS rows)
  separate_arguments(row)
  foreach(library IN LISTS row)
    set(used "")
    cubisect_libraries_used(${library} ${library})
    foreach(other IN LISTS used)
      if(other IN_LIST above)
        message(FATAL_ERROR "${library} may not use ${other}, which stands above it in cmake/Layers.cmake")
      endif()
    endforeach()
    # cubisect links every library, so that a call upwards would go unseen there. Here each stands alone.
    add_executable(${library}_alone EXCLUDE_FROM_ALL $<TARGET_OBJECTS:empty_program> $<TARGET_OBJECTS:cubisect_${library}>)
    target_link_libraries(${library}_alone PRIVATE cubisect_${library})
    set_target_properties(${library}_alone PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/layers")
    add_dependencies(layers ${library}_alone)
  endforeach()
  list(APPEND above ${row})
endforeach()
