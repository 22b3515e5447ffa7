cubisect_library(git cubisect_profile PkgConfig::git2)
