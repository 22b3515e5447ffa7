cubisect_library(base PRIVATE PkgConfig::utf8proc PkgConfig::xxhash)
