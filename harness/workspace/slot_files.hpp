#pragma once

// What kind of file a path is, and which of a slot's files it corresponds to.

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/git/repository.hpp"

namespace cubisect::workspace {

/// False also where that cannot be learnt.
[[nodiscard]] bool is_file(const std::filesystem::path& path);
/// By its name: a shared library, a plugin or an archive.
[[nodiscard]] bool is_library(const std::filesystem::path& path);
[[nodiscard]] bool is_source_code(const std::filesystem::path& path);
[[nodiscard]] bool is_translation_unit(const std::filesystem::path& path);
/// By its name: one that tells a build what to compile and how, or a template that it fills in.
[[nodiscard]] bool is_build_file(const std::filesystem::path& path);
[[nodiscard]] bool names_a_mock(const std::string& name);
/// An executable file that is no shared library.
[[nodiscard]] bool is_program(const std::filesystem::path& path);

[[nodiscard]] bool have_same_content(const std::filesystem::path& one, const std::filesystem::path& other);

/// The same place in this slot, for a path in another slot or in the checkout. Otherwise empty.
[[nodiscard]] std::filesystem::path counterpart(const std::filesystem::path& path, const std::filesystem::path& slot,
                                                const std::string& checkout);

/// Whether some commit has, or had, just this content.
[[nodiscard]] bool is_from_repository(const std::filesystem::path& path, const git::Repository& repository);

/// Whether a file of the slot is other people's code or a test's, by the folders that it lies in.
[[nodiscard]] bool is_carried(const std::filesystem::path& own, const std::filesystem::path& slot);

/// The folder of the package that a source file belongs to: the nearest with a licence of its own, or one such as
/// `contrib`, or else the commit's root.
[[nodiscard]] std::filesystem::path bundle_of(const std::filesystem::path& own, const std::filesystem::path& slot);

/// A library is asked for as libfoo.so.1, and found as libfoo.so.1.2.3. Empty for any other file.
[[nodiscard]] std::string soname_of(const std::string& name);
/// `libfoo.so` for every version of that library, shared or static. Empty for any other file.
[[nodiscard]] std::string library_name(const std::filesystem::path& path);
/// That, or else the file's own name.
[[nodiscard]] std::string lookup_name(const std::filesystem::path& path);

using FilesByName = std::map<std::string, std::vector<std::filesystem::path>>;

/// The slot's files with these lookup names, the shortest paths first. It passes over mocks, what is another machine's,
/// or a whole installation of other people's software.
[[nodiscard]] FilesByName find_in_slot(const std::filesystem::path& slot, const std::set<std::string>& names);

struct Binaries {
  std::vector<std::filesystem::path> programs;
  std::vector<std::filesystem::path> libraries;
};

[[nodiscard]] Binaries binaries_in_slot(const std::filesystem::path& slot);

[[nodiscard]] std::vector<std::filesystem::path> source_code_in_slot(const std::filesystem::path& slot);

/// Of these and of all that they include, the committed ones: a generated file may hold the slot's path.
[[nodiscard]] std::set<std::filesystem::path> with_headers(const std::filesystem::path& slot,
                                                           std::set<std::filesystem::path> fresh);

/// The slot's files of that name.
[[nodiscard]] std::vector<std::filesystem::path> namesakes(const std::filesystem::path& slot, const std::string& name);

}  // namespace cubisect::workspace
