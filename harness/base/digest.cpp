#include "harness/base/digest.hpp"

#include <fmt/format.h>
#include <xxhash.h>

namespace cubisect {

std::string digest(std::string_view text) { return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size())); }

std::string long_digest(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string joined_key(std::initializer_list<std::string_view> parts) {
  std::string key;
  for (const std::string_view part : parts) {
    key += fmt::format("{}:{}", part.size(), part);
  }
  return key;
}

}  // namespace cubisect
