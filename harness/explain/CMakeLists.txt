cubisect_library(explain cubisect_stats PRIVATE PkgConfig::re2)
