#include "db/records.hpp"

#include <fmt/format.h>
#include <xxhash.h>

namespace cubisect::db {

std::string environment_hash(const Environment& environment) {
  std::string text;
  for (const auto& [name, value] : environment) {
    text += fmt::format("{}:{}{}:{}", name.size(), name, value.size(), value);
  }
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

}  // namespace cubisect::db
