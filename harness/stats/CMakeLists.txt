cubisect_library(stats cubisect_profile Boost::headers PkgConfig::xxhash)
