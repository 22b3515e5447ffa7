cubisect_library(stats cubisect_model cubisect_trace PRIVATE Boost::headers PkgConfig::xxhash)
