#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "flags/step.hpp"

// Takes nvcc's commands apart, and makes others of them. Pure.

namespace cubisect::inspect {

/// How a build compiled one CUDA file.
struct NvccCommand {
  std::filesystem::path folder;  ///< That it ran in.
  flags::Arguments words;        ///< nvcc, and those of its options that bear on the code of any architecture.
  std::string source;            ///< As the command spelt it.
  std::string output;            ///< Likewise.
  std::vector<std::string> architectures;  ///< Such as `90a`.
  bool is_relocatable = false;

  [[nodiscard]] std::filesystem::path source_path() const { return (folder / source).lexically_normal(); }
  [[nodiscard]] std::filesystem::path output_path() const { return (folder / output).lexically_normal(); }
  /// The same for a copy of the slot. Defines stay as they are, since a path in one may end up in the code.
  [[nodiscard]] NvccCommand moved(const std::string& slot, const std::string& copy) const;
  /// The option for the one architecture that `card`, which may be unknown, would run. None leaves it to nvcc.
  [[nodiscard]] flags::Arguments architecture_for(const std::string& card) const;

  bool operator==(const NvccCommand&) const = default;
};

/// One for each CUDA file that the command compiles; none unless it starts nvcc, by way of a launcher or not.
[[nodiscard]] std::vector<NvccCommand> parse_nvcc(const std::filesystem::path& folder, const flags::Arguments& words);

/// Of a log that the preloaded library wrote. A later compile of a file to one output replaces the earlier.
[[nodiscard]] std::vector<NvccCommand> parse_command_log(std::string_view log);

}  // namespace cubisect::inspect
