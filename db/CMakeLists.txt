# The migrations are compiled in, in the order of their numbers.
file(GLOB migration_files CONFIGURE_DEPENDS migrations/*.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${migration_files})
set(migrations "")
foreach(file IN LISTS migration_files)
  file(READ "${file}" sql)
  string(APPEND migrations "R\"migration(${sql})migration\",\n")
endforeach()
file(CONFIGURE OUTPUT migrations.inc CONTENT "@migrations@" @ONLY)

cubisect_library(db cubisect_model)
target_include_directories(cubisect_db PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(cubisect_db PRIVATE SQLiteCpp SQLite::SQLite3 nlohmann_json::nlohmann_json)
