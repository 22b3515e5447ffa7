#include "harness/search/values.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/search/confirm.hpp"

namespace cubisect::search {

ValueList parse_values(const std::string& text) {
  constexpr const char* remedy =
      "list two or more values, the oldest first and each once, as in --over cuda=12.1,12.4,13.0";
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) {
    throw Error(fmt::format("--over \"{}\" is not NAME=A,B,C", text), remedy);
  }
  ValueList list{.name = text.substr(0, equals)};
  for (std::size_t start = equals + 1; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    std::string value = text.substr(start, end - start);
    if (value.empty()) {
      throw Error(fmt::format("--over gives {} an empty value, at place {}", list.name, list.values.size() + 1),
                  remedy);
    }
    if (std::ranges::count(list.values, value) > 0) {
      throw Error(fmt::format("--over repeats the value \"{}\" of {}, so the list has no order", value, list.name),
                  remedy);
    }
    list.values.push_back(std::move(value));
    start = end + 1;
  }
  if (list.values.size() == 1) {
    throw Error(fmt::format("--over gives {} only one value, \"{}\", so there is nothing to search", list.name,
                            list.values.front()),
                remedy);
  }
  return list;
}

std::vector<Hash> ValueAncestry::parents(const Hash& value) const {
  const auto own = std::ranges::find(values_, value);
  return {own == values_.begin() ? own : std::prev(own), own};
}

std::vector<Hash> ValueAncestry::first_parent_line(const Hash& base, const Hash& tip) const {
  const auto end = std::next(std::ranges::find(values_, tip));
  return {std::min(std::next(std::ranges::find(values_, base)), end), end};
}

std::optional<Hash> ValueAncestry::merge_base(const Hash& one, const Hash& other) const {
  return *std::min(std::ranges::find(values_, one), std::ranges::find(values_, other));
}

std::vector<Finding> value_findings(const ValueList& list, const SearchResult& result, const Finding& like) {
  const ValueAncestry history(list.values, {});
  std::vector<Finding> found = findings_in(
      result, like, [&](const Hash& value) { return Commit{.hash = value, .parents = history.parents(value)}; });
  std::erase_if(found, [](const Finding& finding) { return finding.metrics.empty(); });
  for (Finding& finding : found) {
    finding.over = ValueStep{list.name, finding.commit.hash, finding.base};
    finding.commit = like.commit;
    finding.base = list.commit;
    finding.note =
        finding.state == State::fixed ? "another value cancels it" : replaced(finding.note, "commit", "value");
  }
  return found;
}

}  // namespace cubisect::search
