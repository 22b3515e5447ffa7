#pragma once

#include <string>
#include <vector>

#include "harness/report/table.hpp"

namespace cubisect::report {

enum class Health { ok, warning, fault };

/// One thing that `doctor` looked at.
struct Checked {
  std::string name;
  Health health = Health::ok;
  std::string finding;
  std::string remedy;  ///< Empty where all is well.
};

[[nodiscard]] std::string render(const std::vector<Checked>& checks, Format format);

}  // namespace cubisect::report
