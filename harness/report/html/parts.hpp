#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "harness/report/overview.hpp"

// Small pieces of HTML that several sections use.
namespace cubisect::report::html {

/// Someone's text, cut to a bearable length, and kept from turning the writing direction of its neighbours.
[[nodiscard]] std::string words(std::string_view text);

/// The short hash, as a link where the project has a web address.
[[nodiscard]] std::string hash_link(const Overview& overview, const std::string& commit);
/// With the subject and the date.
[[nodiscard]] std::string commit_line(const Overview& overview, const Commit& commit);

/// The class that colours a metric's step: `bad` in an open regression, `good` for a gain in the code, else `plain`.
[[nodiscard]] const char* tone_of(const Overview& overview, const Finding& listed, const MovedMetric& moved);
/// The id of a change's entry; `listed` is one of the overview's own.
[[nodiscard]] std::string anchor_of(const Overview& overview, const Finding& listed);

/// The stages of a change's kernel before and after it. Empty unless both were recorded.
[[nodiscard]] std::string stages_figure(const Overview& overview, const Finding& change);

/// One that scrolls by itself where the page is too narrow.
[[nodiscard]] std::string table(const Table& table);

/// "40 older failures are left out; …". Empty for a count of 0.
[[nodiscard]] std::string left_out(std::size_t count, std::string_view noun, std::string_view remedy);

}  // namespace cubisect::report::html
