#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

// Stored keys and ids are made of these, so they never change.
namespace cubisect {

/// Sixteen hexadecimal digits.
[[nodiscard]] std::string digest(std::string_view text);
/// Thirty-two.
[[nodiscard]] std::string long_digest(std::string_view text);
/// Joins texts so that no other texts give the same result.
[[nodiscard]] std::string joined_key(std::initializer_list<std::string_view> parts);

}  // namespace cubisect
