#include "harness/workspace/slot_files.hpp"

#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <system_error>
#include <utility>

#include "harness/git/objects.hpp"
#include "harness/process/file_log.hpp"
#include "harness/process/files.hpp"
#include "harness/workspace/build_trail.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using process::lies_in;

constexpr std::uintmax_t largest_compared = 256U << 20U;

template <typename Visit>
void for_each_in_slot(const fs::path& slot, const Visit& visit) {
  for (const char* part : {"build", "source"}) {
    std::error_code unreadable;
    for (fs::recursive_directory_iterator entry(slot / part, fs::directory_options::skip_permission_denied, unreadable);
         entry != fs::end(entry); entry.increment(unreadable)) {
      const fs::path& path = entry->path();
      constexpr std::array<std::string_view, 6> not_meant_to_run{"stubs", "stub", "mocks", "mock", "fakes", "sysroot"};
      if (std::ranges::count(not_meant_to_run, path.filename().native()) > 0 ||
          (entry->is_directory(unreadable) && (is_file(path / "pyvenv.cfg") || is_file(path / "conda-meta/history")))) {
        entry.disable_recursion_pending();
      } else {
        visit(path);
      }
    }
  }
}

}  // namespace

bool is_source_code(const fs::path& path) {
  static const RE2 source(R"((?i)\.(c|cc|cpp|cxx|cu|hip|h|hh|hpp|hxx|cuh|inl|inc|ipp|icc|tpp|f|f\d\d|cuf|ptx|cl|s)$)");
  return RE2::PartialMatch(path.native(), source);
}

bool is_translation_unit(const fs::path& path) {
  static const RE2 unit(R"((?i)\.(c|cc|cpp|cxx|cu|hip)$)");
  return RE2::PartialMatch(path.native(), unit);
}

bool is_build_file(const fs::path& path) {
  static const RE2 build(
      R"(CMakeLists\.txt|CMakePresets\.json|GNUmakefile|[Mm]ake(file.*|\.\w+|defs)|configure|build.*\.sh|SCons.*|meson\.build|BUILD|setup\.py|)"
      R"(.*\.(cmake|mk|ac|m4|bazel|bzl)|.*\.(h|hpp|cuh|c|cpp|cu)\.in)");
  return RE2::FullMatch(path.filename().native(), build);
}

bool names_a_mock(const std::string& name) {
  // Tracking codes have real files about fake tracks.
  static const RE2 pretence(R"((?i)mock|stub|dummy|fake(\.|$))");
  return RE2::PartialMatch(name, pretence);
}

bool is_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

bool is_library(const fs::path& path) {
  return path.extension() == ".so" || path.extension() == ".a" ||
         path.filename().native().find(".so.") != std::string::npos;
}

bool is_program(const fs::path& path) {
  return !is_library(path) && ::access(path.c_str(), X_OK) == 0 && is_file(path);
}

Binaries binaries_in_slot(const fs::path& slot) {
  Binaries binaries;
  for_each_in_slot(slot, [&](const fs::path& path) {
    // A link may lead to the very file that is in doubt.
    if (std::error_code gone; (is_library(path) || is_program(path)) && !fs::is_symlink(path, gone)) {
      (is_library(path) ? binaries.libraries : binaries.programs).push_back(path);
    }
  });
  return binaries;
}

std::vector<fs::path> source_code_in_slot(const fs::path& slot) {
  std::vector<fs::path> sources;
  for_each_in_slot(slot, [&](const fs::path& path) {
    if (is_source_code(path) && is_file(path)) {
      sources.push_back(path);
    }
  });
  return sources;
}

std::string soname_of(const std::string& name) {
  static const RE2 library(R"((lib.*\.so(?:\.\d+)?)(?:\.\d+)*)");
  std::string soname;
  const bool matches = name.starts_with("lib") && RE2::FullMatch(name, library, &soname);
  return matches && name.find(".cpython-") == std::string::npos ? soname : "";
}

bool have_same_content(const fs::path& one, const fs::path& other) {
  std::error_code gone;
  const std::uintmax_t size = fs::file_size(one, gone);
  return size == fs::file_size(other, gone) && (size > largest_compared || written_state(one) == written_state(other));
}

fs::path counterpart(const fs::path& path, const fs::path& slot, const std::string& checkout) {
  const std::string& text = path.native();
  if (lies_in(text, slot.parent_path().native())) {
    return slot.native() + text.substr(std::min(slot.native().size(), text.size()));
  }
  return lies_in(text, checkout) ? (slot / "source").native() + text.substr(checkout.size()) : "";
}

bool is_from_repository(const fs::path& path, const git::Repository& repository) {
  std::error_code gone;
  const std::uintmax_t size = fs::file_size(path, gone);
  return size > 0 && size <= largest_compared &&
         repository.objects().has(git::object_id(GIT_OBJECT_BLOB, process::read_file(path)));
}

bool is_carried(const fs::path& own, const fs::path& slot) {
  static const RE2 carried(
      R"((?i)/(third[_-]?party|3rd[_-]?party|extern(al)?|_?vendor(ed)?|_?deps|subprojects|bundled|tests?)/)");
  return RE2::PartialMatch(own.native().substr(slot.native().size()), carried);
}

fs::path bundle_of(const fs::path& own, const fs::path& slot) {
  static const RE2 collection("(?i)contrib|dependencies|tpls?|ext");
  static const RE2 licence("(?i)(licen[cs]e|copying).*");
  const auto is_licence = [](const fs::path& path) { return RE2::FullMatch(path.filename().native(), licence); };
  fs::path root = slot / "source";
  for (fs::path folder = own.parent_path(); folder != root && lies_in(folder.native(), root.native());
       folder = folder.parent_path()) {
    std::error_code unreadable;
    if (RE2::FullMatch(folder.filename().native(), collection) ||
        std::ranges::any_of(fs::directory_iterator(folder, unreadable), is_licence)) {
      return folder;
    }
  }
  return root;
}

std::string library_name(const fs::path& path) {
  static const RE2 library(R"((lib.*?)(?:-\d[\d.]*)?\.(?:a|so(?:\.\d+)*))");
  const std::string name = path.filename();
  std::string stem;
  const bool matches = name.starts_with("lib") && RE2::FullMatch(name, library, &stem);
  return matches && name.find(".cpython-") == std::string::npos ? stem + ".so" : "";
}

std::string lookup_name(const fs::path& path) {
  const std::string library = library_name(path);
  return library.empty() ? path.filename().native() : library;
}

FilesByName find_in_slot(const fs::path& slot, const std::set<std::string>& names) {
  FilesByName found;
  for_each_in_slot(slot, [&](const fs::path& path) {
    if (const std::string name = lookup_name(path); names.contains(name)) {
      found[name].push_back(path);
    }
  });
  for (auto& [name, paths] : found) {
    std::ranges::sort(paths, {}, [](const fs::path& path) { return std::pair(path.native().size(), path); });
  }
  return found;
}

std::set<fs::path> with_headers(const fs::path& slot, std::set<fs::path> fresh) {
  static const RE2 include(R"(#\s*include\s*["<](?:[^">\n]*/)?([^">\n]+))", RE2::Latin1);
  std::set<fs::path> all;
  while (!fresh.empty()) {
    std::set<std::string> names;
    for (const fs::path& file : std::exchange(fresh, {})) {
      const bool is_new = lies_in(file.native(), (slot / "source").native()) && all.insert(file).second;
      const std::string text = is_new ? process::read_file(file) : "";
      re2::StringPiece rest(text);
      for (std::string name; RE2::FindAndConsume(&rest, include, &name);) {
        names.insert(name);
      }
    }
    for (const auto& [name, headers] : find_in_slot(slot, names)) {
      std::ranges::copy_if(headers, std::inserter(fresh, fresh.end()),
                           [&](const fs::path& own) { return is_file(own) && !is_carried(own, slot); });
    }
  }
  return all;
}

std::vector<fs::path> namesakes(const fs::path& slot, const std::string& name) {
  std::vector<fs::path> found = find_in_slot(slot, {lookup_name(name)})[lookup_name(name)];
  std::erase_if(found, [&](const fs::path& own) { return soname_of(own.filename()) != soname_of(name); });
  return found;
}

}  // namespace cubisect::workspace
