# This folder is cubisect's side. What users link is in library/.
cubisect_library(timer_records cubisect_readers)
cubisect_add_subdirectories()
