#include "harness/workspace/unused_sources.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cstddef>

#include "harness/process/files.hpp"
#include "harness/workspace/definitions.hpp"
#include "harness/workspace/likeness.hpp"
#include "harness/workspace/slot_files.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using process::FileUse;

bool is_translation_unit(const fs::path& path) {
  static const RE2 unit(R"((?i)\.(c|cc|cpp|cxx|cu|hip)$)");
  return RE2::PartialMatch(path.native(), unit);
}

/// Not after stripping, link-time optimisation or a unity build.
bool names_its_sources(const Lineage& lineage) {
  static const RE2 unity("(?i)unity|unified");
  return std::ranges::any_of(lineage.files, is_translation_unit) &&
         std::ranges::none_of(lineage.files, [](const std::string& name) { return RE2::PartialMatch(name, unity); });
}

}  // namespace

UnusedSources::UnusedSources(const fs::path& slot, const BuildTrail& build, const process::FileUses& run,
                             const std::set<fs::path>& loaded) {
  std::set<std::string> linked;
  bool may_hold_more = false;
  for (const fs::path& binary : loaded) {
    Lineage lineage = lineage_of(binary);
    may_hold_more = may_hold_more || !names_its_sources(lineage);
    linked.merge(lineage.files);
  }
  std::set<fs::path> compiled;
  for (const FileUse& use : build.uses) {
    if (use.takes_content()) {
      compiled.insert(slot / "source" / use.path);
    }
  }
  std::set<std::string> used_functions;
  for (const fs::path& own : source_code_in_slot(slot)) {
    if (!is_translation_unit(own) || is_carried(own, slot) || names_a_mock(own.filename())) {
      continue;
    }
    const bool is_used = linked.contains(own.filename()) ||
                         (may_hold_more && (build.partial || compiled.contains(own))) ||
                         std::ranges::binary_search(run, FileUse{FileUse::How::read, own});
    for (const std::string& function : functions_defined_in(process::read_file(own))) {
      if (is_used) {
        used_functions.insert(function);
      } else {
        by_function_[function].push_back(own);
      }
    }
  }
  std::erase_if(by_function_, [&](const auto& entry) { return used_functions.contains(entry.first); });
}

std::set<fs::path> UnusedSources::behind(const fs::path& library) const {
  if (by_function_.empty()) {
    return {};
  }
  std::set<std::string> functions;
  for (const std::string& symbol : global_functions(library)) {
    functions.insert(spelling_of(symbol));
  }
  functions.erase("");
  std::set<fs::path> sources;
  std::size_t known = 0;
  for (const std::string& function : functions) {
    if (const auto found = by_function_.find(function); found != by_function_.end()) {
      ++known;
      sources.insert(found->second.begin(), found->second.end());
    }
  }
  return 2 * known > functions.size() && !names_its_sources(lineage_of(library)) ? sources : std::set<fs::path>();
}

}  // namespace cubisect::workspace
