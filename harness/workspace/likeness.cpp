#include "harness/workspace/likeness.hpp"

#include <elf.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <set>
#include <string>
#include <string_view>

#include "harness/process/files.hpp"

namespace cubisect::workspace {
namespace {

std::string_view from_offset(std::string_view bytes, std::size_t offset) {
  return bytes.substr(std::min(offset, bytes.size()));
}

/// Zeros where the file ends too soon.
template <typename Record>
Record record_at(std::string_view bytes, std::size_t offset) {
  Record record{};
  if (const std::string_view rest = from_offset(bytes, offset); rest.size() >= sizeof record) {
    std::memcpy(&record, rest.data(), sizeof record);
  }
  return record;
}

/// Takes the name that ends at the next NUL. Digits go, since a namespace may be called after the version.
void add_symbol(std::set<std::string>& names, std::string_view table) {
  std::string name(table.substr(0, table.find('\0')));
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  if (!name.empty() && (!name.starts_with('_') || name.starts_with("_Z"))) {
    names.insert(name);
  }
}

std::set<std::string> exported_symbols(std::string_view elf) {
  const auto header = record_at<Elf64_Ehdr>(elf, 0);
  const auto section = [&](std::size_t n) {
    return record_at<Elf64_Shdr>(elf, header.e_shoff + (n * sizeof(Elf64_Shdr)));
  };
  std::set<std::string> names;
  for (std::size_t n = 0; n < header.e_shnum; ++n) {
    const Elf64_Shdr table = section(n);
    const std::string_view entries =
        from_offset(elf, table.sh_offset).substr(0, table.sh_type == SHT_DYNSYM ? table.sh_size : 0);
    for (std::size_t at = 0; at < entries.size(); at += sizeof(Elf64_Sym)) {
      if (const auto symbol = record_at<Elf64_Sym>(entries, at); symbol.st_shndx != SHN_UNDEF) {
        add_symbol(names, from_offset(elf, section(table.sh_link).sh_offset + symbol.st_name));
      }
    }
  }
  return names;
}

/// An archive's first member, `/`, has a big-endian count, an offset for each symbol, and then their names.
std::set<std::string> indexed_symbols(std::string_view archive) {
  constexpr std::size_t index_start = 68;
  std::size_t count = 0;
  for (const char byte : from_offset(archive, index_start).substr(0, 4)) {
    count = (count << 8U) | static_cast<unsigned char>(byte);
  }
  std::set<std::string> names;
  for (std::string_view rest = from_offset(archive, index_start + (4 * (count + 1)));
       count > 0 && rest.find('\0') != std::string_view::npos; --count) {
    add_symbol(names, rest);
    rest.remove_prefix(rest.find('\0') + 1);
  }
  return names;
}

std::set<std::string> names_in_code(std::string_view text) {
  // Comments, directives and keywords are passed over: files that have nothing else in common share those.
  static const RE2 token(
      R"((?s)//[^\n]*|/\*.*?\*/|#\s*include[^\n]*|#\s*(?:pragma\s+)?\w+|\d\w*|)"
      R"((?:char|const|constexpr|defined|double|extern|float|inline|int|namespace|return|static|struct|void)\b|(\w+))",
      RE2::Latin1);
  std::set<std::string> names;
  re2::StringPiece rest(text.data(), text.size());
  for (std::string name; RE2::FindAndConsume(&rest, token, &name);) {
    names.insert(name);
  }
  names.erase("");
  return names;
}

std::set<std::string> telling_names(const std::filesystem::path& file) {
  const std::string bytes = process::read_file(file);
  if (bytes.starts_with(ELFMAG)) {
    return exported_symbols(bytes);
  }
  return bytes.starts_with("!<arch>\n/ ") || bytes.starts_with("!<thin>\n/ ") ? indexed_symbols(bytes)
                                                                              : names_in_code(bytes);
}

}  // namespace

bool look_alike(const std::filesystem::path& one, const std::filesystem::path& other) {
  const std::set<std::string> ones = telling_names(one);
  const std::set<std::string> others = telling_names(other);
  const auto shared = static_cast<std::size_t>(
      std::ranges::count_if(ones, [&](const std::string& name) { return others.contains(name); }));
  // One may have grown, but a few common words in a large file say nothing.
  return 2 * shared > std::min(ones.size(), others.size()) && 10 * shared >= std::max(ones.size(), others.size());
}

}  // namespace cubisect::workspace
