#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "probes/stacks/format.hpp"

namespace cubisect::probes {

/// The call stacks that were sampled in one process, up to its end or its `exec`.
struct StackFile {
  struct CodeFile {
    std::string path;
    std::uint64_t size = 0;
    auto operator<=>(const CodeFile&) const = default;
  };
  struct Frame {
    std::size_t file;      ///< Into `files`.
    std::uint64_t offset;  ///< In that file.
  };
  struct Stack {
    stacks::StackSample sample;
    std::vector<Frame> frames;  ///< From the innermost on, without those in code that has no file.
  };

  stacks::Preamble process{};
  std::vector<CodeFile> files;
  std::vector<Stack> stacks;
};

/// Throws Error unless it is whole. The text follows a program's name.
[[nodiscard]] StackFile read_stack_file(std::string_view bytes);

/// Those in a folder.
[[nodiscard]] std::vector<StackFile> read_stack_files(const std::filesystem::path& folder);

}  // namespace cubisect::probes
