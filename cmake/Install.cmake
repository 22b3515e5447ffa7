# An installation has the layout of the build folder, with the manual beside it.

set(demo "${PROJECT_SOURCE_DIR}/tests/demo")
file(MAKE_DIRECTORY "${CUBISECT_BIN_DIR}" "${CUBISECT_LIB_DIR}" "${CUBISECT_SHARE_DIR}")
file(CREATE_LINK "${demo}" "${CUBISECT_SHARE_DIR}/demo" SYMBOLIC)

# The component lets a bundle take these files with the library paths that they were built with.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME as_built)
install(PROGRAMS "${CUBISECT_BIN_DIR}/cubisect" DESTINATION bin)
foreach(folder IN ITEMS include lib share)
  install(DIRECTORY "${PROJECT_BINARY_DIR}/${folder}/" DESTINATION ${folder} OPTIONAL USE_SOURCE_PERMISSIONS
    PATTERN demo EXCLUDE)
endforeach()
install(DIRECTORY "${demo}/" DESTINATION share/cubisect/demo USE_SOURCE_PERMISSIONS)
install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/cubisect)
install(DIRECTORY docs DESTINATION share/doc/cubisect)
