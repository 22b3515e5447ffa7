# An installation is the build folder's bin/, lib/cubisect/ and share/cubisect/, whatever was built into them.

set(demo "${PROJECT_SOURCE_DIR}/tests/demo")
file(MAKE_DIRECTORY "${CUBISECT_BIN_DIR}" "${CUBISECT_LIB_DIR}" "${CUBISECT_SHARE_DIR}")
file(CREATE_LINK "${demo}" "${CUBISECT_SHARE_DIR}/demo" SYMBOLIC)

# The component lets a bundle take these files with the library paths that they were built with.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME as_built)
install(DIRECTORY "${CUBISECT_BIN_DIR}/" DESTINATION bin USE_SOURCE_PERMISSIONS)
install(DIRECTORY "${CUBISECT_LIB_DIR}/" DESTINATION lib/cubisect USE_SOURCE_PERMISSIONS)
install(DIRECTORY "${CUBISECT_SHARE_DIR}/" DESTINATION share/cubisect USE_SOURCE_PERMISSIONS PATTERN demo EXCLUDE)
install(DIRECTORY "${demo}/" DESTINATION share/cubisect/demo USE_SOURCE_PERMISSIONS)
