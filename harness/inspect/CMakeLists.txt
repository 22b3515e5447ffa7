cubisect_library(inspect cubisect_search cubisect_trace cubisect_workspace PRIVATE nlohmann_json::nlohmann_json PkgConfig::re2 Threads::Threads)
