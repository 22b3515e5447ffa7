#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "probes/trace/stack_file.hpp"

namespace cubisect::probes {

/// Whom a sampled call stack is charged to.
struct Charge {
  std::string function;  ///< The innermost of the user's own. Empty for the time that tracing takes.
  std::string callee;    ///< What that was calling, such as `malloc` or `libm`. Empty in its own code.
  bool is_own = false;   ///< Whether the stack holds any code of the user's.
};

/// Names the frames of call stacks from the symbols of their files, each of which it reads once.
class FunctionNames {
 public:
  /// The user's own programs and libraries are those below these folders.
  explicit FunctionNames(std::vector<std::filesystem::path> own_folders) : own_folders_(std::move(own_folders)) {}

  [[nodiscard]] Charge charge(const StackFile& file, const StackFile::Stack& stack);

 private:
  /// A stack is charged to its innermost frame of the highest rank.
  enum class Rank { runtime, library, own_file, own_function, tracing };

  struct HostFunction {
    std::uint64_t size = 0;
    std::string symbol;
    std::optional<std::string> name;  ///< Once a frame has needed it.
    Rank rank = Rank::runtime;
  };
  struct Binary {
    std::map<std::uint64_t, HostFunction> functions;  ///< By their offsets in the file.
    HostFunction rest;                                ///< For all code that has no symbol.
  };

  [[nodiscard]] Binary read(const StackFile::CodeFile& file) const;
  [[nodiscard]] const HostFunction& function_at(const StackFile::CodeFile& file, std::uint64_t offset);

  std::vector<std::filesystem::path> own_folders_;
  std::map<StackFile::CodeFile, Binary> binaries_;
};

}  // namespace cubisect::probes
