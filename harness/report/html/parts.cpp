#include "harness/report/html/parts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report::html {

std::string words(std::string_view text) { return fmt::format("<bdi>{}</bdi>", markup_text(clipped(text))); }

std::string hash_link(const Overview& overview, const std::string& commit) {
  const std::string hash = fmt::format("<code>{}</code>", markup_text(short_hash(commit)));
  const std::string url = commit_url(overview.web_url, commit);
  return url.empty() ? hash : fmt::format(R"(<a href="{}">{}</a>)", url, hash);
}

std::string commit_line(const Overview& overview, const Commit& commit) {
  return fmt::format("{} {} <time>{}</time>", hash_link(overview, commit.hash), words(commit.subject),
                     utc_day(commit.date));
}

const char* tone_of(const Overview& overview, const Finding& listed, const MovedMetric& moved) {
  if (is_worse(overview, listed, moved)) {
    return listed.is_regression() ? "bad" : "plain";
  }
  return listed.state == State::flags || listed.state == State::environment ? "plain" : "good";
}

std::string anchor_of(const Overview& overview, const Finding& listed) {
  return fmt::format("change-{}", &listed - overview.changes.data());
}

std::string table(const Table& table) {
  std::vector<const char*> styles;
  std::string text = R"(<div class="scroll" tabindex="0"><table><thead><tr>)";
  for (std::size_t column = 0; column < table.headings.size(); ++column) {
    const bool numbers =
        std::ranges::any_of(table.rows, [&](const auto& row) { return row[column].number.has_value(); });
    styles.push_back(numbers ? R"( class="n")" : "");
    text += fmt::format("<th{}>{}</th>", styles.back(), markup_text(table.headings[column]));
  }
  text += "</tr></thead><tbody>\n";
  for (const auto& row : table.rows) {
    text += "<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      text += fmt::format("<td{}>{}</td>", styles[column], markup_text(row[column].text));
    }
    text += "</tr>\n";
  }
  return text + "</tbody></table></div>\n";
}

std::string left_out(std::size_t count, std::string_view noun, std::string_view remedy) {
  return count == 0 ? "" : fmt::format("<p class=\"note\">Left out: {}. {}</p>\n", counted(count, noun), remedy);
}

}  // namespace cubisect::report::html
