cubisect_unit_tests(db cubisect_db)
