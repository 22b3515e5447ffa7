cubisect_library(workflows cubisect_db cubisect_flags cubisect_git cubisect_measure cubisect_report cubisect_search
  PRIVATE PkgConfig::xxhash)
