#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/explanation.hpp"
#include "harness/report/table.hpp"

namespace cubisect::report {

/// A piece of an explanation, which each format sets in its own way. It has one of these.
struct Passage {
  std::string sentence;
  Table table;
  std::string diff;
  std::string command;
};

[[nodiscard]] std::vector<Passage> passages_of(const ReasonTable& table);

/// All that an explanation adds to a finding's headline and reasons.
[[nodiscard]] std::vector<Passage> passages_of(const Explanation& explanation);

/// For the terminal, with its `width` if it has one, or for Markdown.
[[nodiscard]] std::string render(const std::vector<Passage>& passages, Format format,
                                 std::optional<std::size_t> width = {});

/// The whole result of `explain`.
[[nodiscard]] std::string render(const Explanation& explanation, Format format, std::optional<std::size_t> width);

/// Another command's `result`, with what `--explain` adds. CSV stays as it is.
[[nodiscard]] std::string with_explanations(const std::string& result, const std::vector<Explanation>& explanations,
                                            Format format, std::optional<std::size_t> width);

[[nodiscard]] nlohmann::ordered_json explanation_json(const Explanation& explanation);

}  // namespace cubisect::report
