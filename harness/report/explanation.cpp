#include "harness/report/explanation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "harness/report/fit.hpp"
#include "harness/report/json.hpp"
#include "harness/report/reasons.hpp"
#include "harness/report/results.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

std::string place_text(const std::string& file, int line) { return line > 0 ? fmt::format("{}:{}", file, line) : file; }

Table table_of(const ReasonTable& reasons) {
  Table table{.rows = std::vector<std::vector<Cell>>(reasons.rows.size())};
  for (std::size_t column = 0; column < reasons.columns.size(); ++column) {
    const auto& [key, unit] = reasons.columns[column];
    const bool joins_file = key == "line" && column > 0 && reasons.columns[column - 1].key == "file";
    if (!joins_file) {
      table.headings.push_back(key == "file" ? "where" : replaced(key, "_", " "));
    }
    for (std::size_t row = 0; row < reasons.rows.size(); ++row) {
      const ReasonValue& value = reasons.rows[row][column];
      const auto* number = std::get_if<double>(&value);
      std::vector<Cell>& cells = table.rows[row];
      if (joins_file) {
        cells.back().text = place_text(cells.back().text, number != nullptr ? static_cast<int>(*number) : 0);
      } else {
        cells.push_back(number != nullptr ? quantity_cell(*number, unit) : Cell(std::get<std::string>(value)));
      }
    }
  }
  return without_empty_columns(std::move(table));
}

std::string title_of(const Hunk& hunk) {
  switch (hunk.kind) {
    case HunkKind::lines:
      return place_text(hunk.file, std::max(hunk.start, 1));
    case HunkKind::added_file:
      return hunk.file + " is new";
    case HunkKind::removed_file:
      return hunk.file + " is removed";
    case HunkKind::renamed_file:
      return hunk.old_file + " is renamed to " + hunk.file;
    case HunkKind::mode:
      return hunk.file + " has another mode";
    case HunkKind::binary:
      return hunk.file + " is a binary file that changed";
    case HunkKind::submodule:
      return hunk.file + " is a submodule that moved";
  }
  return hunk.file;
}

std::string marked_lines(char mark, const std::string& text) {
  constexpr std::size_t most_lines = 12;
  constexpr std::size_t longest_line = 200;
  std::istringstream lines(text);
  std::string marked;
  std::size_t count = 0;
  for (std::string line; std::getline(lines, line);) {
    marked += ++count <= most_lines ? fmt::format("{} {}\n", mark, shortened(line, longest_line)) : "";
  }
  return marked + (count > most_lines ? fmt::format("  and {}\n", counted(count - most_lines, "more line")) : "");
}

/// Whether the first row of the table is about one of its lines.
bool holds_first_line(const Hunk& hunk, const ReasonTable& table) {
  const auto column = std::ranges::find(table.columns, "file", &ReasonTable::Heading::key) - table.columns.begin();
  if (table.rows.empty() || column + 1 >= std::ssize(table.columns)) {
    return false;
  }
  const auto* line = std::get_if<double>(&table.rows.front()[column + 1]);
  return table.rows.front()[column] == ReasonValue(hunk.file) && line != nullptr && *line >= hunk.start &&
         *line < hunk.start + hunk.lines;
}

/// Of many hunks, only those that the kernel's code or its stalls point to are shown in full.
std::string diff_of(const Explanation& explanation) {
  constexpr std::size_t most_in_full = 5;
  std::string diff;
  std::vector<std::string> others;
  for (const Hunk& hunk : explanation.hunks) {
    if (explanation.hunks.size() <= most_in_full || holds_first_line(hunk, explanation.code) ||
        holds_first_line(hunk, explanation.lines)) {
      diff += terminal_line(title_of(hunk)) + "\n" + marked_lines('-', hunk.removed) + marked_lines('+', hunk.added);
    } else {
      others.push_back(terminal_line(title_of(hunk)));
    }
  }
  return others.empty() ? diff : fmt::format("{}{}{}\n", diff, diff.empty() ? "" : "and ", some_of(others, 3));
}

std::string hunks_sentence(const Explanation& explanation) {
  const std::size_t count = explanation.hunks.size();
  const std::string all = counted(explanation.all_hunks, "hunk");
  if (explanation.verdict == ExplainVerdict::partial) {
    return std::cmp_equal(count, explanation.all_hunks)
               ? fmt::format("None of its {} is ruled out:", all)
               : fmt::format("It is narrowed no further than to {} of its {}:", count, all);
  }
  if (explanation.all_hunks == 1) {
    return "It has one hunk:";
  }
  return count == 1 ? fmt::format("One of its {} does it:", all)
                    : fmt::format("{} of its {} do it, and no smaller set was found that builds and does:", count, all);
}

std::string patch_sentence(const Explanation& explanation) {
  std::vector<std::string> others;
  std::ranges::transform(explanation.dependents, std::back_inserter(others), title_of);
  std::string text = explanation.hunks.size() == 1 ? "Undoing that" : "Undoing those";
  if (!others.empty()) {
    text +=
        fmt::format(", with {} that cannot stay without it ({}),", counted(others.size(), "hunk"), some_of(others, 3));
  }
  if (const auto& recovery = explanation.recovery) {
    text += fmt::format(" recovers {:.0f}% (measured", 100 * recovery->share);
    if (recovery->interval) {
      text += fmt::format(": {:.0f} to {:.0f}%", 100 * recovery->interval->low, 100 * recovery->interval->high);
    }
    text += !recovery->failed_checks.empty()
                ? "), but gives a wrong result: " + some_of(recovery->failed_checks, 3) + "."
            : recovery->has_checks ? "), and the benchmark's checks hold."
                                   : "). The benchmark has no checks of its results.";
  } else {
    text += " has not been measured.";
  }
  if (!explanation.tip.empty()) {
    text += fmt::format(" The patch {} at {}.", explanation.applies_at_tip ? "still applies" : "no longer applies",
                        explanation.tip);
  }
  return text;
}

std::string headline_of(const Explanation& explanation) {
  const std::string commit = explanation.subject.empty()
                                 ? explanation.label
                                 : fmt::format("{} \"{}\"", explanation.label, explanation.subject);
  if (explanation.metric.empty()) {
    return fmt::format(fmt::runtime(explanation.verdict == ExplainVerdict::no_change
                                        ? "{}: {} is not slower than {}, so there is nothing to explain."
                                        : "{}: undecided whether {} is slower than {}."),
                       explanation.series.label(), commit, short_hash(explanation.base));
  }
  std::string size = explanation.ratio ? change(*explanation.ratio) : "from nothing";
  if (explanation.interval && !explanation.series.is_exact()) {
    size += fmt::format(" ({} to {})", change(explanation.interval->low), change(explanation.interval->high));
  }
  return fmt::format("{}: {} made {} worse: {}", explanation.series.label(), commit, metric_name(explanation.metric),
                     size);
}

std::string hunks_csv(const Explanation& explanation) {
  Table table{{"commit", "verdict", "file", "start", "lines", "kind", "recovers"}};
  const auto number = [](double value) { return Cell("", value); };
  for (const Hunk& hunk : explanation.hunks) {
    table.rows.push_back({explanation.commit, name_of(explanation.verdict), hunk.file, number(hunk.start),
                          number(hunk.lines), name_of(hunk.kind),
                          explanation.recovery ? number(explanation.recovery->share) : Cell()});
  }
  return render(table, Format::csv);
}

}  // namespace

std::vector<Passage> passages_of(const ReasonTable& table) {
  std::vector<Passage> passages;
  if (!table.summary.empty()) {
    passages.push_back({.sentence = table.summary});
  }
  if (!table.rows.empty()) {
    passages.push_back({.table = table_of(table)});
  }
  return passages;
}

std::vector<Passage> passages_of(const Explanation& explanation) {
  std::vector<Passage> passages;
  for (const ReasonTable* table : {&explanation.code, &explanation.lines, &explanation.host}) {
    std::ranges::move(passages_of(*table), std::back_inserter(passages));
  }
  if (!explanation.hunks.empty()) {
    passages.insert(passages.end(), {{.sentence = hunks_sentence(explanation)},
                                     {.diff = diff_of(explanation)},
                                     {.sentence = patch_sentence(explanation)}});
  }
  if (!explanation.commands.empty()) {
    passages.push_back({.command = fmt::to_string(fmt::join(explanation.commands, "\n"))});
  }
  for (const std::string& remark : explanation.remarks) {
    passages.push_back({.sentence = remark});
  }
  return passages;
}

std::string render(const std::vector<Passage>& passages, Format format, std::optional<std::size_t> width) {
  std::string text;
  const auto add_block = [&](const std::string& block) {
    text += text.empty() || text.ends_with("\n\n") ? "" : "\n";
    std::istringstream lines(block);
    for (std::string line; std::getline(lines, line);) {
      text += (format == Format::table ? "  " : "") + line + "\n";
    }
    text += "\n";
  };
  for (const auto& [sentence, table, diff, command] : passages) {
    if (!sentence.empty()) {
      text +=
          width && format == Format::table ? wrapped(paragraph(sentence, format), *width) : paragraph(sentence, format);
    } else if (!table.rows.empty()) {
      add_block(render(fitted(table, width.value_or(usual_width) - 2), format));
    } else if (const std::string block = diff + command; !block.empty()) {
      add_block(format == Format::markdown ? markdown_block(block) : terminal_text(block));
    }
  }
  return text;
}

std::string render(const Explanation& explanation, Format format, std::optional<std::size_t> width) {
  if (format == Format::json) {
    return json_text(explanation_json(explanation));
  }
  if (format == Format::csv) {
    return hunks_csv(explanation);
  }
  std::vector<Passage> passages{{.sentence = headline_of(explanation)}};
  if (!explanation.metric.empty()) {
    Table table{{"", short_hash(explanation.base), explanation.label, ""}, reason_rows(explanation.reasons)};
    table.rows.insert(table.rows.begin(), {explanation.metric.substr(explanation.metric.rfind('/') + 1),
                                           quantity_cell(explanation.before, explanation.unit),
                                           quantity_cell(explanation.after, explanation.unit), ""});
    passages.push_back({.table = std::move(table)});
  }
  std::ranges::move(passages_of(explanation), std::back_inserter(passages));
  passages.push_back({.sentence = effort_text(explanation.effort) + "."});
  return render(passages, format, width);
}

std::string with_explanations(const std::string& result, const std::vector<Explanation>& explanations, Format format,
                              std::optional<std::size_t> width) {
  if (format == Format::json) {
    Json document = Json::parse(result);
    std::ranges::transform(explanations, std::back_inserter(document["explanations"] = Json::array()),
                           explanation_json);
    return json_text(document);
  }
  std::string text = result;
  for (const Explanation& explanation : format == Format::csv ? std::vector<Explanation>() : explanations) {
    std::vector<Passage> passages = passages_of(explanation);
    passages.insert(passages.begin(),
                    {.sentence = explanation.metric.empty() ? "Measured again, " + headline_of(explanation)
                                                            : fmt::format("Inside {}:", explanation.label)});
    passages.push_back({.sentence = fmt::format("Explaining it took {}.", effort_text(explanation.effort))});
    text += "\n" + render(passages, format, width);
  }
  return text;
}

}  // namespace cubisect::report
