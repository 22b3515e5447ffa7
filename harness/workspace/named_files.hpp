#pragma once

#include <filesystem>
#include <set>
#include <vector>

#include "flags/places.hpp"
#include "flags/plan.hpp"
#include "harness/workspace/strays.hpp"

namespace cubisect::workspace {

/// The files and folders that the recipe names for some steps. To use those is what the user chose.
class NamedFiles {
 public:
  NamedFiles(const std::vector<flags::Step>& steps, const std::vector<flags::Input>& inputs,
             const flags::Places& places, std::filesystem::path checkout);

  [[nodiscard]] bool is_meant(const Stray& stray) const;

 private:
  std::set<std::filesystem::path> named_;  ///< With links resolved.
  std::filesystem::path checkout_;
};

}  // namespace cubisect::workspace
