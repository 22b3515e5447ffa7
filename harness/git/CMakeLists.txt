cubisect_library(git cubisect_base PkgConfig::git2 PkgConfig::xxhash)
