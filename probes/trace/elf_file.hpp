#pragma once

#include <elf.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace cubisect::probes {

template <typename Item>
std::vector<Item> items_of(std::string_view bytes) {
  std::vector<Item> items(bytes.size() / sizeof(Item));
  bytes.copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof(Item));
  return items;
}

inline Elf64_Ehdr elf_header(std::string_view bytes) {
  return items_of<Elf64_Ehdr>(bytes.substr(0, sizeof(Elf64_Ehdr))).at(0);
}

/// The sections and symbols of a program, a library, an object file or a cubin.
/// All of it throws std::out_of_range where an offset or an index leads outside the file.
class ElfFile {
 public:
  /// Its symbols are those of the table of that type, if it has one.
  explicit ElfFile(std::string_view bytes, Elf64_Word table_type = SHT_SYMTAB) : bytes_(bytes) {
    const Elf64_Ehdr header = elf_header(bytes);
    sections_ = items_of<Elf64_Shdr>(bytes.substr(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)));
    const Elf64_Shdr symbol_table = first_of_type(table_type);
    symbols_ = items_of<Elf64_Sym>(content(symbol_table));
    symbol_names_ = content(sections_.at(symbol_table.sh_link));
    section_names_ = content(sections_.at(header.e_shstrndx));
    for (std::size_t index = 0; index < sections_.size(); ++index) {
      by_name_[name_of(sections_[index])] = index;
    }
  }

  [[nodiscard]] const std::vector<Elf64_Shdr>& sections() const { return sections_; }
  [[nodiscard]] const std::vector<Elf64_Sym>& symbols() const { return symbols_; }
  [[nodiscard]] std::string_view symbol_names() const { return symbol_names_; }
  [[nodiscard]] std::string_view name_of(const Elf64_Sym& symbol) const {
    return text_at(symbol_names_, symbol.st_name);
  }
  [[nodiscard]] std::string_view name_of(const Elf64_Shdr& section) const {
    return text_at(section_names_, section.sh_name);
  }

  [[nodiscard]] std::string_view content(const Elf64_Shdr& section) const {
    return section.sh_type == SHT_NOBITS ? "" : bytes_.substr(section.sh_offset, section.sh_size);
  }

  /// 0, which is an empty section, where there is none.
  [[nodiscard]] std::size_t index_of(const std::string& name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? 0 : found->second;
  }

  [[nodiscard]] Elf64_Shdr first_of_type(Elf64_Word type) const {
    const auto found = std::ranges::find(sections_, type, &Elf64_Shdr::sh_type);
    return found == sections_.end() ? Elf64_Shdr{} : *found;
  }

 private:
  static std::string_view text_at(std::string_view table, std::size_t offset) {
    return table.substr(offset, table.find('\0', offset) - offset);
  }

  std::string_view bytes_;
  std::vector<Elf64_Shdr> sections_;
  std::vector<Elf64_Sym> symbols_;
  std::string_view symbol_names_;
  std::string_view section_names_;
  std::map<std::string_view, std::size_t> by_name_;
};

/// Calls `take` with each defined symbol in the table of one type, its name and its file. It stops where the bytes turn
/// out to be no ELF file, or a damaged one.
template <typename Take>
void for_each_symbol(std::string_view bytes, Elf64_Word table_type, const Take& take) {
  if (!bytes.starts_with(ELFMAG)) {
    return;
  }
  try {
    const ElfFile file(bytes, table_type);
    for (const Elf64_Sym& symbol : file.symbols()) {
      if (symbol.st_shndx != SHN_UNDEF) {
        take(symbol, file.name_of(symbol), file);
      }
    }
  } catch (const std::out_of_range&) {
    return;
  }
}

}  // namespace cubisect::probes
