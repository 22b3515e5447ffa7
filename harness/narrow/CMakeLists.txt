cubisect_library(narrow cubisect_stats PRIVATE PkgConfig::re2)
