cubisect_library(cluster cubisect_measure PRIVATE nlohmann_json::nlohmann_json PkgConfig::re2)
set_property(SOURCE messages.cpp PROPERTY COMPILE_DEFINITIONS "CUBISECT_VERSION=\"${PROJECT_VERSION}\"")
