#pragma once

#include <cstddef>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace cubisect::workspace {

/// Whether two files of one name look like versions of one thing, as against two projects' `config.h` or `libutil.a`.
/// Libraries are compared by the symbols that they define, and any other file by the names in its code.
[[nodiscard]] bool look_alike(const std::filesystem::path& one, const std::filesystem::path& other);

[[nodiscard]] std::size_t count_shared(const std::set<std::string>& ones, const std::set<std::string>& others);
[[nodiscard]] bool mostly_agree(const std::set<std::string>& ones, const std::set<std::string>& others);

/// Of two programs or shared libraries, which stripping or another RPATH leaves equal. False for any other file.
[[nodiscard]] bool have_same_code(const std::filesystem::path& one, const std::filesystem::path& other);

/// Its string constants, which outlast stripping. Of a CUDA program only the kernels' names, as most of the rest are
/// the runtime's. Empty for a script.
[[nodiscard]] std::set<std::string> texts_in_program(const std::filesystem::path& program);

/// What `texts_in_program` may find in a program that is made of some source files.
class SourceTexts {
 public:
  explicit SourceTexts(const std::vector<std::filesystem::path>& sources);

  /// Whether most of the program's texts are theirs.
  [[nodiscard]] bool account_for(const std::filesystem::path& program) const;

 private:
  std::set<std::string> strings_;  ///< Only the letters of each.
  std::set<std::string> kernels_;
};

/// Their symbols, which outlast stripping. Not templates and inline functions, which any library may hold.
[[nodiscard]] std::vector<std::string> global_functions(const std::filesystem::path& library);

/// Those by which two libraries can be compared: without versions, and without the C++ runtime's.
[[nodiscard]] std::set<std::string> functions_in_library(const std::filesystem::path& library);

/// The identifiers, outside comments and directives.
[[nodiscard]] std::set<std::string> names_in_code(std::string_view text);

/// What the symbol table of a program, library or object tells of its sources. Empty for a stripped or other file.
struct Lineage {
  std::set<std::string> files;      ///< Without their folders.
  std::set<std::string> functions;  ///< The global ones but `main`, each by its outermost name.
};

[[nodiscard]] Lineage lineage_of(const std::filesystem::path& binary);
/// Not after stripping, link-time optimisation or a unity build.
[[nodiscard]] bool names_its_sources(const Lineage& lineage);

}  // namespace cubisect::workspace
