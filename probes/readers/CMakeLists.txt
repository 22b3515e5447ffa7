cubisect_library(readers cubisect_trace PRIVATE PkgConfig::re2)
