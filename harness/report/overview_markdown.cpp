#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <span>

#include "harness/base/text.hpp"
#include "harness/report/explanation.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/origin.hpp"
#include "harness/report/overview.hpp"
#include "harness/report/reasons.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

constexpr std::size_t room_for_last_note = 400;
constexpr std::size_t most_metrics_of_a_change = 3;
/// No row is shorter, which bounds how many are worth trying.
constexpr std::size_t shortest_item = 8;

/// Takes what fits, and counts what does not.
class Comment {
 public:
  explicit Comment(const std::string& start) : text_(valid_utf8(start)) {}

  [[nodiscard]] std::size_t room() const { return comment_limit - room_for_last_note - text_.size(); }

  /// Adds `first(n)` for the largest n of `count` items that takes no more than `most_bytes`, and returns that n.
  std::size_t add(const char* noun, std::size_t count, std::size_t most_bytes,
                  const std::function<std::string(std::size_t)>& first) {
    std::size_t fits = 0;
    std::string best;
    for (std::size_t most = std::min(count, most_bytes / shortest_item); fits < most;) {
      const std::size_t tried = (fits + most + 1) / 2;
      if (std::string text = valid_utf8(first(tried)); text.size() <= most_bytes) {
        fits = tried;
        best = std::move(text);
      } else {
        most = tried - 1;
      }
    }
    text_ += best;
    leave_out(noun, count - fits);
    return fits;
  }

  void leave_out(const char* noun, std::size_t count) {
    if (count > 0) {
      left_out_[noun] += count;
    }
  }

  [[nodiscard]] std::string finish() const {
    std::vector<std::string> parts;
    parts.reserve(left_out_.size());
    for (const auto& [noun, count] : left_out_) {
      parts.push_back(counted(count, noun));
    }
    return parts.empty() ? text_
                         : fmt::format("{}Left out to fit in a comment: {}. `cubisect report` prints more.\n", text_,
                                       fmt::join(parts, ", "));
  }

 private:
  std::string text_;
  std::map<std::string, std::size_t> left_out_;
};

std::string commit_link(const Overview& overview, const std::string& commit) {
  const std::string hash = markdown_text(short_hash(commit));
  const std::string url = commit_url(overview.web_url, commit);
  return url.empty() ? hash : fmt::format("[{}]({})", hash, url);
}

std::string regression_item(const Overview& overview, const Finding& change) {
  const std::string link = commit_link(overview, change.commit.hash);
  const std::string cause = change.over ? markdown_text(describe(*change.over))
                            : change.spans_commits()
                                ? fmt::format("the commits after {} up to {}", commit_link(overview, change.base), link)
                                : link + " " + markdown_text(clipped(change.commit.subject));
  std::string text = fmt::format("- **{}**, from {}\n  - {} in {}; change {}\n",
                                 markdown_text(describe(overview, change, change.metrics.front())), cause,
                                 markdown_text(name_of(change.state)), markdown_text(clipped(change.series.label())),
                                 markdown_text(change.id));
  if (!change.inner.empty()) {
    text += fmt::format("  - {}\n", markdown_text(describe_inner(change)));
  }
  if (const std::string reasons = reasons_in_a_line(change); !reasons.empty()) {
    text += fmt::format("  - {}\n", markdown_text(clipped(reasons, 300)));
  }
  const std::size_t listed = std::min(change.metrics.size(), most_metrics_of_a_change);
  for (std::size_t index = 1; index < listed; ++index) {
    text += fmt::format("  - also {}\n", markdown_text(describe(overview, change, change.metrics[index])));
  }
  if (listed < change.metrics.size()) {
    text += fmt::format("  - and {}\n", counted(change.metrics.size() - listed, "more metric"));
  }
  if (change.explanation && change.is_regression()) {
    // Indented, so that it stays inside its item.
    text += "\n  " + replaced(render(passages_of(*change.explanation), Format::markdown), "\n", "\n  ") + "\n";
  }
  return text;
}

void add_regressions(Comment& comment, const Overview& overview) {
  comment.add("regression", overview.regressions(), comment.room() / 2, [&](std::size_t count) {
    std::string text;
    for (const Finding& listed : std::span(overview.changes).first(count)) {
      text += regression_item(overview, listed);
    }
    return text + "\n";
  });
}

void add_logs(Comment& comment, const Overview& overview) {
  std::vector<std::string> logs;
  for (const SeriesOverview& series : overview.series) {
    if (const FailedCommit* failed = series.failed_tip()) {
      logs.push_back(fmt::format("{} failed in {}: {}\n\n{}\n", commit_link(overview, failed->commit.hash),
                                 markdown_text(clipped(failed->series.label())),
                                 markdown_text(clipped(failed->failure.message)),
                                 markdown_block(clipped_log(failed->failure.log_tail))));
    }
  }
  comment.add("failure log", logs.size(), comment.room() / 2,
              [&](std::size_t count) { return fmt::to_string(fmt::join(std::span(logs).first(count), "")); });
}

void add_other_changes(Comment& comment, const Overview& overview) {
  const auto others = std::span(overview.changes).subspan(overview.regressions());
  comment.add("other change", others.size(), comment.room() / 3, [&](std::size_t count) {
    const std::vector<Finding> first(others.begin(), others.begin() + static_cast<std::ptrdiff_t>(count));
    return fmt::format("### {}\n\n{}\n", overview.regressions() > 0 ? "Other changes" : "Changes",
                       render(changes_table(first), Format::markdown));
  });
}

void add_series(Comment& comment, const Overview& overview, const SeriesOverview& series, std::size_t most_bytes) {
  const std::vector<MetricRow> rows = metric_rows(overview, series);
  if (rows.empty()) {
    return;
  }
  const Table whole = without_empty_columns(metric_rows_table(series, rows));
  const std::size_t added = comment.add("metric", rows.size(), most_bytes, [&](std::size_t count) {
    const Table part{whole.headings, {whole.rows.begin(), whole.rows.begin() + static_cast<std::ptrdiff_t>(count)}};
    return fmt::format("<details><summary>{}</summary>\n\n{}{}\n</details>\n\n",
                       markup_text(terminal_line(clipped(series.history.series.description()))),
                       paragraph(describe_extent(series), Format::markdown), render(part, Format::markdown));
  });
  comment.leave_out("whole table", added == 0 ? 1 : 0);
}

}  // namespace

std::string to_markdown(const Overview& overview) {
  const Conclusion conclusion = conclude(overview);
  std::string start = "## " + conclusion.headline + "\n\n";
  // The first regression heads the list below.
  for (const std::string& detail :
       std::span(conclusion.details).subspan(overview.condition == Condition::regression ? 1 : 0)) {
    start += paragraph(clipped(detail, 1000), Format::markdown);
  }
  Comment comment(start);
  add_regressions(comment, overview);
  add_logs(comment, overview);
  add_other_changes(comment, overview);
  constexpr std::size_t small_table = 2000;
  std::size_t left = overview.series.size();
  for (const SeriesOverview& series : overview.series) {
    add_series(comment, overview, series, std::min(comment.room(), std::max(comment.room() / left--, small_table)));
  }
  return comment.finish();
}

}  // namespace cubisect::report
