cubisect_library(flags)
target_link_libraries(cubisect_flags PRIVATE nlohmann_json::nlohmann_json PkgConfig::re2 PkgConfig::xxhash)
