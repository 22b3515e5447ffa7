#include "harness/workspace/unused_sources.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <tuple>

#include "harness/process/files.hpp"
#include "harness/workspace/definitions.hpp"
#include "harness/workspace/likeness.hpp"
#include "harness/workspace/slot_files.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using process::FileUse;

std::set<std::string> functions_of(const fs::path& source) { return functions_defined_in(process::read_file(source)); }

}  // namespace

UnusedSources::UnusedSources(const fs::path& slot, const BuildTrail& build, const process::FileUses& run,
                             const std::set<fs::path>& loaded)
    : slot_(slot) {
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
  const auto was_read = [&](const fs::path& own) {
    return std::ranges::binary_search(run, FileUse{FileUse::How::read, own});
  };
  std::set<fs::path> unused;
  for (const fs::path& own : source_code_in_slot(slot)) {
    if (!is_translation_unit(own)) {
      continue;
    }
    if (is_carried(own, slot)) {
      carried_.push_back(own);
    } else if (linked.contains(own.filename()) || (may_hold_more && (build.partial || compiled.contains(own))) ||
               was_read(own)) {
      own_.push_back({own, true, functions_of(own)});
      used_functions_.insert(own_.back().functions.begin(), own_.back().functions.end());
    } else {
      own_.push_back({own, false, functions_of(own)});
      unused.insert(own);
    }
  }
  for (const fs::path& header : with_headers(slot, unused)) {
    if (!is_translation_unit(header) && !compiled.contains(header) && !was_read(header)) {
      own_.push_back({header, false, functions_of(header)});
    }
  }
}

fs::path UnusedSources::known_by(const fs::path& library, const std::set<std::string>& functions) const {
  std::set<std::string> known;
  std::set<std::string> beside_them;
  std::tuple<bool, std::size_t, fs::path> likeliest;
  for (const SourceFunctions& source : own_) {
    if (source.is_used || names_a_mock(source.path.filename())) {
      continue;
    }
    // Backends have the same functions as the one that ran, so there the name must tell.
    const bool is_namesake = library.filename().native().starts_with("lib" + source.path.stem().native() + '.');
    std::size_t count = 0;
    for (const std::string& function : source.functions) {
      if (functions.contains(function) && (is_namesake || !used_functions_.contains(function))) {
        known.insert(function);
        ++count;
      }
    }
    if (count > 0) {
      beside_them.insert(source.functions.begin(), source.functions.end());
      likeliest = std::max(likeliest, {bundle_of(source.path, slot_) == slot_ / "source", count, source.path});
    }
  }
  if (known.empty()) {
    return {};
  }
  // It may hold other people's code too, which the project carries or links in.
  std::set<std::string> rest = functions;
  for (const fs::path& carried : carried_) {
    for (const std::string& function : functions_of(carried)) {
      if (!known.contains(function)) {
        rest.erase(function);
      }
    }
  }
  const bool is_theirs = 2 * known.size() > rest.size() || (known.size() >= 3 && 10 * known.size() >= rest.size() &&
                                                            2 * known.size() > beside_them.size());
  return is_theirs ? std::get<fs::path>(likeliest) : fs::path();
}

UnusedSources::Origin UnusedSources::behind(const fs::path& library) const {
  std::set<std::string> functions;
  for (const std::string& symbol : global_functions(library)) {
    functions.insert(spelling_of(symbol));
  }
  functions.erase("");
  Origin origin{.known_by = known_by(library, functions)};
  if (origin.known_by.empty()) {
    return {};
  }
  const Lineage lineage = lineage_of(library);
  const auto is_named = [&](const SourceFunctions& source) {
    // A file may since have gone from C to C++ or CUDA.
    return std::ranges::count(lineage.files, source.path.stem(), [](const fs::path& name) { return name.stem(); }) > 0;
  };
  if (names_its_sources(lineage) && std::ranges::none_of(own_, is_named)) {
    return {};
  }
  const fs::path bundle = bundle_of(origin.known_by, slot_);
  for (const SourceFunctions& source : own_) {
    if ((!source.is_used && process::lies_in(source.path.native(), bundle.native())) ||
        count_shared(source.functions, functions) > 0) {
      origin.sources.insert(source.path);
    }
  }
  std::ranges::copy_if(carried_, std::inserter(origin.sources, origin.sources.end()),
                       [&](const fs::path& carried) { return count_shared(functions_of(carried), functions) > 0; });
  return origin;
}

}  // namespace cubisect::workspace
