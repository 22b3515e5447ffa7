#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cubisect {

/// Seconds since 1970, in UTC.
using UnixTime = std::int64_t;

/// Where only the hash is given (`date` is 0), what is already stored about the commit stays.
struct Commit {
  std::string hash;
  std::vector<std::string> parents;
  UnixTime date = 0;
  std::string subject;
  std::vector<std::string> tags;

  bool operator==(const Commit&) const = default;
};

}  // namespace cubisect
