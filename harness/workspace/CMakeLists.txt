cubisect_library(workspace cubisect_flags cubisect_git PkgConfig::xxhash)
