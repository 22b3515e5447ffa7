# The style sheet is compiled in, so that a report is one file.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS style.css)
file(READ style.css style)
file(CONFIGURE OUTPUT style.inc CONTENT "R\"style(@style@)style\"\n" @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(cubisect_report PRIVATE ${sources})
target_include_directories(cubisect_report PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
