#include "probes/trace/function_names.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "probes/trace/elf_file.hpp"
#include "probes/trace/kernel_name.hpp"
#include "probes/trace/mapped_file.hpp"

namespace cubisect::probes {

FunctionNames::Binary FunctionNames::read(const StackFile::CodeFile& file) const {
  static const RE2 tracing("libcupti|libcubisect_probe");
  static const RE2 runtime(
      R"(ld-.*|lib(c|m|mvec|dl|rt|pthread|stdc\+\+|c\+\+|gcc_s|gfortran|[gi]?omp5?|cuda|cudart|nvidia-.*|cubisect_.*))");
  const std::filesystem::path path = file.path;
  const std::string file_name = path.filename();
  const std::string stem = file_name.substr(0, file_name.find(".so"));
  const bool is_own = std::ranges::any_of(own_folders_, [&](const std::filesystem::path& folder) {
    return std::ranges::mismatch(folder, path).in1 == folder.end();
  });
  Binary binary{.rest = {.name = stem,
                         .rank = RE2::FullMatch(stem, tracing)   ? Rank::tracing
                                 : RE2::FullMatch(stem, runtime) ? Rank::runtime
                                 : is_own                        ? Rank::own_file
                                                                 : Rank::library}};
  const MappedFile mapped(path);
  const auto add = [&](const Elf64_Sym& symbol, std::string_view name, const ElfFile& elf) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0 || symbol.st_shndx >= elf.sections().size()) {
      return;
    }
    const Elf64_Shdr& section = elf.sections()[symbol.st_shndx];
    HostFunction& function = binary.functions[symbol.st_value - section.sh_addr + section.sh_offset];
    // Of `malloc` and `__libc_malloc`, the first.
    if (function.symbol.empty() || name.size() < function.symbol.size()) {
      function = {.size = symbol.st_size, .symbol = std::string(name)};
    }
  };
  for (const Elf64_Word table : {SHT_SYMTAB, SHT_DYNSYM}) {
    for_each_symbol(mapped.bytes().size() == file.size ? mapped.bytes() : "", table, add);
  }
  return binary;
}

const FunctionNames::HostFunction& FunctionNames::function_at(const StackFile::CodeFile& file, std::uint64_t offset) {
  // What the compiler puts into the user's files: templates, start-up code and CUDA's static runtime.
  static const RE2 toolchains(
      R"(^((std|__gnu_cxx|thrust|cub|cuda|cudart)::|cuda[A-Z]|cuos|libcudart_|__cuda|__device_stub|_start$))");
  auto known = binaries_.find(file);
  Binary& binary = (known != binaries_.end() ? known : binaries_.emplace(file, read(file)).first)->second;
  const auto next = binary.functions.upper_bound(offset);
  if (next == binary.functions.begin()) {
    return binary.rest;
  }
  auto& [start, function] = *std::prev(next);
  if (offset - start >= function.size) {
    return binary.rest;
  }
  if (!function.name) {
    function.name = name_function(function.symbol);
    function.rank = binary.rest.rank != Rank::own_file              ? binary.rest.rank
                    : RE2::PartialMatch(*function.name, toolchains) ? Rank::library
                                                                    : Rank::own_function;
  }
  return function;
}

Charge FunctionNames::charge(const StackFile& file, const StackFile::Stack& stack) {
  const HostFunction* best = nullptr;
  const HostFunction* callee = nullptr;
  const HostFunction* previous = nullptr;
  for (const StackFile::Frame& frame : stack.frames) {
    const HostFunction& function = function_at(file.files[frame.file], frame.offset);
    if (best == nullptr || function.rank > best->rank) {
      best = &function;
      callee = previous;
    }
    previous = &function;
  }
  if (best == nullptr) {
    return {.function = "code without a file"};
  }
  if (best->rank == Rank::tracing) {
    return {};
  }
  return {.function = *best->name + (best->symbol.empty() ? " (no symbol)" : ""),
          .callee = callee == nullptr ? "" : *callee->name,
          .is_own = best->rank >= Rank::own_file};
}

}  // namespace cubisect::probes
