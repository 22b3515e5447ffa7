cubisect_library(flags cubisect_profile)
target_link_libraries(cubisect_flags PRIVATE nlohmann_json::nlohmann_json PkgConfig::re2)

file(GLOB_RECURSE shipped CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.json)
foreach(file IN LISTS shipped)
  configure_file("${file}" "${CUBISECT_SHARE_DIR}/${file}" COPYONLY)
endforeach()
