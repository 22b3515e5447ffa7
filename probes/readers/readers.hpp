#pragma once

#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "probes/profile.hpp"
#include "probes/trace/kernel_tally.hpp"

namespace cubisect::probes {

/// What a reader is handed.
struct Source {
  std::istream& stream;
  std::string name;  ///< For errors: the file's path, where it is a file.
  KernelOptions kernels;
};

/// One kind of output from a program or a profiler.
struct ReaderFormat {
  std::string_view name;
  std::string_view summary;
  /// Gives a Profile for each run in the source, and at least one. Throws an Error that names the file and the line.
  std::vector<Profile> (*read)(const Source& source);
};

[[nodiscard]] std::span<const ReaderFormat> reader_formats();

/// Throws an Error that lists the formats if there is none of this name.
[[nodiscard]] const ReaderFormat& find_reader(std::string_view name);

// A file for each.

[[nodiscard]] std::vector<Profile> read_ncu(const Source& source);

}  // namespace cubisect::probes
