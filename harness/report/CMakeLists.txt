cubisect_library(report cubisect_search cubisect_trace PRIVATE nlohmann_json::nlohmann_json)
add_subdirectory(html)
