#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Other people's text in documents that a strict parser reads.
namespace cubisect::report {

/// Of a comment on GitHub, which counts characters; there are never more of those than bytes.
inline constexpr std::size_t comment_limit = 65'536;

/// For the content or a quoted attribute of an element in HTML or XML 1.0.
[[nodiscard]] std::string markup_text(std::string_view text);

/// At most `most` bytes of it, and then an ellipsis.
[[nodiscard]] std::string clipped(std::string_view text, std::size_t most = 200);
/// The same from its end, where a log says what went wrong.
[[nodiscard]] std::string clipped_log(std::string_view text, std::size_t most = 4000);

/// The commit's page on GitHub, GitLab or the like. Empty unless it is http(s), and can end no attribute or link.
[[nodiscard]] std::string commit_url(std::string_view web_url, std::string_view commit);

}  // namespace cubisect::report
