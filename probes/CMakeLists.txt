cubisect_library(profile)
cubisect_add_subdirectories()
