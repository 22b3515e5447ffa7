#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cubisect {

/// A remedy for a name that is not among `known`: the nearest of them if one is near, and then the whole list.
[[nodiscard]] std::string suggest(std::string_view name, const std::vector<std::string>& known);

}  // namespace cubisect
