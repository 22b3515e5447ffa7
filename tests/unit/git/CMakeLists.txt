cubisect_unit_tests(git cubisect_git)
