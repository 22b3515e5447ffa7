cubisect_unit_tests(db cubisect_db SQLite::SQLite3)
