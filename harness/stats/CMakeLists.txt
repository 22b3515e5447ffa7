cubisect_library(stats cubisect_model PRIVATE Boost::headers PkgConfig::xxhash)
