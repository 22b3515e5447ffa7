cubisect_library(git cubisect_flags cubisect_profile PkgConfig::git2 PkgConfig::xxhash)
