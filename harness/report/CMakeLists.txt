cubisect_library(report cubisect_search cubisect_trace PRIVATE nlohmann_json::nlohmann_json PNG::PNG Boost::headers)
add_subdirectory(html)
