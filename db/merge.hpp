#pragma once

#include "db/store.hpp"

namespace cubisect::db {

/// What was new.
struct Merged {
  int runs = 0;
  int failures = 0;
  int device_readings = 0;
};

/// Adds what `other` holds and `store` lacks, all or nothing; a second time adds nothing. Where both have measured a
/// commit, equal measurements pool and the newer of two others is shown. A line of the other's is taken where it
/// is new or continues ours. Open searches and the last sweep stay with their own database.
Merged merge(Store& store, const Store& other);

}  // namespace cubisect::db
