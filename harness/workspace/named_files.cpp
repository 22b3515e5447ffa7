#include "harness/workspace/named_files.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <string>
#include <system_error>
#include <utility>

#include "harness/process/file_log.hpp"
#include "harness/workspace/plan_paths.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using process::lies_in;

/// Without the folders to search in, which do not say which of their files are meant.
std::vector<std::string> naming_texts(const flags::Step& step) {
  static const RE2 search_variable(
      R"((?:|C|PYTHON|(?:LD_)?LIBRARY_|\w+_INCLUDE_|CMAKE_(?:PREFIX|LIBRARY)_|PKG_CONFIG_)PATH)");
  static const RE2 search_in_text(R"((?:^|\s)(?:-D)?)" + search_variable.pattern() + R"(=(?:"[^"]*"|'[^']*'|\S)+)");
  std::vector<std::string> texts = step.command;
  texts.insert(texts.end(), step.wrapper.begin(), step.wrapper.end());
  texts.push_back(step.stdin_file);
  for (const auto& [name, value] : step.env) {
    texts.push_back(RE2::FullMatch(name, search_variable) ? "" : value);
  }
  for (std::string& text : texts) {
    RE2::GlobalReplace(&text, search_in_text, " ");
  }
  return texts;
}

}  // namespace

NamedFiles::NamedFiles(const std::vector<flags::Step>& steps, const std::vector<flags::Input>& inputs,
                       const flags::Places& places, fs::path checkout)
    : checkout_(std::move(checkout)) {
  std::error_code none;
  for (const flags::Step& written : steps) {
    const flags::Step step = flags::fill(written, places);
    for (const std::string& text : naming_texts(step)) {
      for (const std::string& name : possible_paths(text)) {
        const fs::path path = fs::canonical(fs::path(step.cwd) / name, none);
        // A bare word may be a package's name, as after `python -m`.
        if (name.find('/') != std::string::npos || !fs::is_directory(path, none)) {
          named_.insert(path);
        }
      }
    }
  }
  for (const flags::Input& input : inputs) {
    named_.insert(fs::canonical(flags::fill(input, places).origin, none));
  }
  named_.erase("");
}

bool NamedFiles::is_meant(const Stray& stray) const {
  return std::ranges::any_of(named_, [&](const fs::path& path) {
    // A folder that holds a whole project, or an installation of it, allows none of its files.
    const bool holds_project =
        lies_in(checkout_.native(), path.native()) || path == "/" || stray.kind == Stray::StrayKind::library ||
        (stray.kind == Stray::StrayKind::module && path.native().find("-packages") == std::string::npos &&
         stray.used.native().find("-packages/") != std::string::npos);
    return path == stray.used || (!holds_project && lies_in(stray.used.native(), path.native()));
  });
}

}  // namespace cubisect::workspace
