#include "harness/workspace/likeness.hpp"

#include <ar.h>
#include <elf.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <cstdlib>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "harness/process/files.hpp"
#include "harness/workspace/slot_files.hpp"
#include "probes/trace/elf_file.hpp"
#include "probes/trace/mapped_file.hpp"

namespace cubisect::workspace {
namespace {

std::string_view from_offset(std::string_view bytes, std::size_t offset) {
  return bytes.substr(std::min(offset, bytes.size()));
}

/// Takes the name that ends at the next NUL. Digits go, since a namespace may be called after the version.
void add_symbol(std::set<std::string>& names, std::string_view table) {
  std::string name(table.substr(0, table.find('\0')));
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  if (!name.empty() && (!name.starts_with('_') || name.starts_with("_Z"))) {
    names.insert(name);
  }
}

std::string letters_of(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return std::isalpha(letter) == 0; });
  return text;
}

std::set<std::string> exported_symbols(std::string_view elf) {
  std::set<std::string> names;
  probes::for_each_symbol(elf, SHT_DYNSYM,
                          [&](const Elf64_Sym&, std::string_view name, const auto&) { add_symbol(names, name); });
  return names;
}

void add_lineage(Lineage& lineage, std::string_view elf) {
  probes::for_each_symbol(elf, SHT_SYMTAB, [&](const Elf64_Sym& symbol, std::string_view whole, const auto&) {
    static const RE2 from_nvcc(R"(tmpxft_\w+-\d+_([^.]+)\..*cudafe1\.cpp)");
    const bool is_file = ELF64_ST_TYPE(symbol.st_info) == STT_FILE;
    if (!is_file && symbol.st_info != ELF64_ST_INFO(STB_GLOBAL, STT_FUNC)) {
      return;
    }
    std::string name(whole);
    if (is_file) {
      name.erase(0, name.rfind('/') + 1);
      RE2::Replace(&name, from_nvcc, R"(\1.cu)");
      lineage.files.insert(name);
    } else if (const std::size_t at = name.find_first_of("123456789"); name.starts_with("_Z") && at < name.size()) {
      // A mangled name has the length of each part before it.
      std::size_t digits = 0;
      const std::size_t length = std::stoul(name.substr(at, 4), &digits);
      lineage.functions.insert(name.substr(at + digits, length));
    } else if (name != "main") {
      lineage.functions.insert(name);
    }
  });
}

/// Those of an archive. Any other file is its own only member.
std::vector<std::string_view> members_of(std::string_view bytes) {
  if (!bytes.starts_with(ARMAG)) {
    return {bytes};
  }
  std::vector<std::string_view> members;
  for (std::size_t at = SARMAG; at + sizeof(ar_hdr) < bytes.size();) {
    const std::string digits(bytes.substr(at + offsetof(ar_hdr, ar_size), sizeof(ar_hdr::ar_size)));
    const std::size_t length = std::min<std::size_t>(std::strtoul(digits.c_str(), nullptr, 10), bytes.size());
    members.push_back(bytes.substr(at + sizeof(ar_hdr), length));
    at += sizeof(ar_hdr) + length + (length % 2);
  }
  return members;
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

std::set<std::string> telling_names(const std::filesystem::path& file) {
  const std::string bytes = process::read_file(file);
  if (bytes.starts_with(ELFMAG)) {
    return exported_symbols(bytes);
  }
  return bytes.starts_with("!<arch>\n/ ") || bytes.starts_with("!<thin>\n/ ") ? indexed_symbols(bytes)
                                                                              : names_in_code(bytes);
}

/// The sections of instructions and data, by name.
std::map<std::string_view, std::string_view> code_of(std::string_view bytes) {
  std::map<std::string_view, std::string_view> code;
  try {
    if (bytes.starts_with(ELFMAG)) {
      const probes::ElfFile elf(bytes, SHT_NULL);
      for (const Elf64_Shdr& section : elf.sections()) {
        if (section.sh_type == SHT_PROGBITS && (section.sh_flags & SHF_ALLOC) != 0) {
          code[elf.name_of(section)] = elf.content(section);
        }
      }
    }
  } catch (const std::out_of_range&) {
    return {};
  }
  return code;
}

}  // namespace

bool have_same_code(const std::filesystem::path& one, const std::filesystem::path& other) {
  const probes::MappedFile first(one);
  const probes::MappedFile second(other);
  const auto code = code_of(first.bytes());
  return !code.empty() && code == code_of(second.bytes());
}

std::set<std::string> names_in_code(std::string_view text) {
  // Comments, directives, keywords and what `configure` defines are passed over: files that have nothing else in common
  // share those.
  static const RE2 token(
      R"((?s)//[^\n]*|/\*.*?\*/|#\s*include[^\n]*|#\s*(?:pragma\s+)?\w+|\d\w*|(?:HAVE|PACKAGE)_\w+|)"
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

Lineage lineage_of(const std::filesystem::path& binary) {
  const probes::MappedFile file(binary);
  Lineage lineage;
  for (const std::string_view member : members_of(file.bytes())) {
    add_lineage(lineage, member);
  }
  // The start-up code, and CUDA's static runtime.
  static const RE2 toolchain(
      R"(^(_|crtstuff|cuda[A-Z]|(lib)?cudart_|cuda_runtime|cuos|generated_|tools_runtime|runtime_error))");
  const auto is_toolchains = [](const std::string& name) { return RE2::PartialMatch(name, toolchain); };
  std::erase_if(lineage.functions, is_toolchains);
  std::erase_if(lineage.files, is_toolchains);
  return lineage;
}

bool names_its_sources(const Lineage& lineage) {
  static const RE2 unity("(?i)unity|unified");
  return std::ranges::any_of(lineage.files, is_translation_unit) &&
         std::ranges::none_of(lineage.files, [](const std::string& name) { return RE2::PartialMatch(name, unity); });
}

std::vector<std::string> global_functions(const std::filesystem::path& library) {
  std::vector<std::string> symbols;
  const auto add = [&](const Elf64_Sym& symbol, std::string_view name, const auto&) {
    if (symbol.st_info == ELF64_ST_INFO(STB_GLOBAL, STT_FUNC)) {
      symbols.emplace_back(name);
    }
  };
  const probes::MappedFile file(library);
  for (const std::string_view member : members_of(file.bytes())) {
    probes::for_each_symbol(member, library.extension() == ".a" ? SHT_SYMTAB : SHT_DYNSYM, add);
  }
  return symbols;
}

std::set<std::string> functions_in_library(const std::filesystem::path& library) {
  std::set<std::string> names;
  for (const std::string& symbol : global_functions(library)) {
    add_symbol(names, symbol);
  }
  // With link-time optimisation, and in a thin archive, only the index has them.
  if (library.extension() == ".a" && names.empty()) {
    names = telling_names(library);
  }
  // The C++ runtime may be linked in, and any two Python extensions of one name have the same entry.
  static const RE2 common(R"(^(PyInit_|_Z([A-Zt]*?(S[abdiost]|__)|[nd][awl])))");
  std::erase_if(names, [](const std::string& name) { return RE2::PartialMatch(name, common); });
  return names;
}

std::set<std::string> texts_in_program(const std::filesystem::path& program) {
  static const RE2 text(R"(([\t\n -~]{4,})\x00)", RE2::Latin1);
  const probes::MappedFile file(program);
  std::set<std::string> texts;
  std::set<std::string> kernels;
  try {
    if (file.bytes().starts_with(ELFMAG)) {
      const probes::ElfFile elf(file.bytes());
      const std::string_view constants = elf.content(elf.sections().at(elf.index_of(".rodata")));
      re2::StringPiece rest(constants.data(), constants.size());
      for (std::string one; RE2::FindAndConsume(&rest, text, &one);) {
        add_symbol(one.starts_with("_Z") ? kernels : texts, one);
      }
    }
  } catch (const std::out_of_range&) {
    return {};
  }
  return kernels.empty() ? texts : kernels;
}

SourceTexts::SourceTexts(const std::vector<std::filesystem::path>& sources) {
  static const RE2 token(R"re(("(?:[^"\\\n]|\\.)*")|__global__(?:[^;{(]|__\s*\([^;{]*?\))*?(\w*[^\W_])\s*\()re",
                         RE2::Latin1);
  static const RE2 escape(R"(\\.)", RE2::Latin1);
  for (const std::filesystem::path& source : sources) {
    const std::string text = process::read_file(source);
    re2::StringPiece rest(text);
    for (std::string literal, kernel; RE2::FindAndConsume(&rest, token, &literal, &kernel);) {
      RE2::GlobalReplace(&literal, escape, "");
      strings_.insert(letters_of(literal));
      add_symbol(kernels_, kernel);
    }
  }
  strings_.erase("");
}

bool SourceTexts::account_for(const std::filesystem::path& program) const {
  const std::set<std::string> texts = texts_in_program(program);
  const auto is_theirs = [&](const std::string& text) {
    return text.starts_with("_Z")
               ? std::ranges::any_of(kernels_,
                                     [&](const std::string& kernel) { return text.find(kernel) != std::string::npos; })
               : strings_.contains(letters_of(text));
  };
  return 2 * std::ranges::count_if(texts, is_theirs) > std::ssize(texts);
}

bool look_alike(const std::filesystem::path& one, const std::filesystem::path& other) {
  return mostly_agree(telling_names(one), telling_names(other));
}

std::size_t count_shared(const std::set<std::string>& ones, const std::set<std::string>& others) {
  return static_cast<std::size_t>(
      std::ranges::count_if(ones, [&](const std::string& name) { return others.contains(name); }));
}

bool mostly_agree(const std::set<std::string>& ones, const std::set<std::string>& others) {
  const std::size_t shared = count_shared(ones, others);
  // One may have grown, but a few common words in a large file say nothing.
  return 2 * shared > std::min(ones.size(), others.size()) && 10 * shared >= std::max(ones.size(), others.size());
}

}  // namespace cubisect::workspace
