cubisect_library(explain cubisect_model PRIVATE PkgConfig::re2)
