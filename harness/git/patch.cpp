#include "harness/git/patch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <span>

#include "harness/git/snapshot.hpp"

namespace cubisect::git {
namespace {

using LineSpan = std::span<const std::string_view>;

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) {
    return false;
  }
  text.remove_prefix(prefix.size());
  return true;
}

std::size_t consume_number(std::string_view& text, int base = 10) {
  std::size_t number = 0;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number, base).ptr - text.data());
  return number;
}

/// Git puts an unusual name in quotes, with its bytes above 127 in octal.
std::string read_name(std::string_view text) {
  if (!consume(text, "\"")) {
    return std::string(text.substr(0, text.find_first_of("\t\r\n")));
  }
  std::string name;
  for (; !text.empty() && text.front() != '"'; text.remove_prefix(std::min<std::size_t>(1, text.size()))) {
    if (consume(text, "\\") && text.size() > 3 && text.front() >= '0' && text.front() <= '3') {
      std::string_view digits = text.substr(0, 3);
      name += static_cast<char>(consume_number(digits, 8));
      text.remove_prefix(2);
    } else {
      name += text.substr(0, 1);
    }
  }
  return name;
}

/// Without its `a/` or `b/`; empty for /dev/null.
std::string read_path(std::string_view text) {
  const std::string name = read_name(text);
  return name == "/dev/null" ? "" : name.substr(name.find('/') + 1);
}

/// Takes a hunk, from its `@@` line on, off the front of `lines`.
PatchHunk read_hunk(LineSpan& lines) {
  std::string_view header = lines.front().substr(sizeof "@@ -" - 1);
  const std::size_t first = consume_number(header);
  const std::size_t old_count = consume(header, ",") ? consume_number(header) : 1;
  if (!consume(header, " +")) {
    throw SnapshotError("it has a damaged @@ line");
  }
  consume_number(header);
  const std::size_t new_count = consume(header, ",") ? consume_number(header) : 1;
  lines = lines.subspan(1);

  PatchHunk hunk{.line = old_count == 0 || first == 0 ? first : first - 1};
  while (hunk.before.size() < old_count || hunk.after.size() < new_count) {
    if (lines.empty() || lines.front().find_first_of(" +-\n") != 0) {
      throw SnapshotError("it has a hunk that is cut short");
    }
    // Editors strip the lone space of an empty line of context.
    const char mark = lines.front() == "\n" ? ' ' : lines.front().front();
    std::string text(lines.front() == "\n" ? "\n" : lines.front().substr(1));
    lines = lines.subspan(1);
    if (!text.ends_with('\n')) {
      text += '\n';
    }
    if (!lines.empty() && lines.front().starts_with('\\')) {  // "\ No newline at end of file"
      text.pop_back();
      lines = lines.subspan(1);
    }
    if (hunk.before.empty() && hunk.after.empty()) {
      hunk.starts_with_context = mark == ' ';
    }
    hunk.ends_with_context = mark == ' ';
    if (mark != '+') {
      hunk.before.push_back(text);
    }
    if (mark != '-') {
      hunk.after.push_back(text);
    }
  }
  return hunk;
}

void read_git_header(std::string_view line, FilePatch& file) {
  if (consume(line, "new file mode ")) {
    file.from.clear();
    file.mode = read_name(line);
  } else if (consume(line, "new mode ")) {
    file.mode = read_name(line);
  } else if (line.starts_with("deleted file mode ")) {
    file.to.clear();
  } else if (consume(line, "rename from ") || consume(line, "copy from ")) {
    file.from = read_name(line);
  } else if (consume(line, "rename to ")) {
    file.to = read_name(line);
  } else if (consume(line, "copy to ")) {
    file.to = read_name(line);
    file.is_copy = true;
  } else if (line.starts_with("GIT binary patch") || line.starts_with("Binary files ")) {
    throw SnapshotError("it changes a binary file, which only `inputs` can supply");
  }
}

std::optional<std::size_t> locate(const PatchHunk& hunk, LineSpan lines, std::size_t earliest, std::size_t expected) {
  const auto distance = [&](std::size_t at) { return at > expected ? at - expected : expected - at; };
  std::optional<std::size_t> best;
  for (std::size_t at = earliest; at + hunk.before.size() <= lines.size(); ++at) {
    // Context on one side only means that the file starts or ends on the other.
    if (hunk.ends_with_context && !hunk.starts_with_context && at != 0) {
      break;
    }
    if (hunk.starts_with_context && !hunk.ends_with_context && at + hunk.before.size() != lines.size()) {
      continue;
    }
    if (best && distance(at) >= distance(*best)) {
      break;
    }
    if (std::ranges::equal(hunk.before, lines.subspan(at, hunk.before.size()))) {
      best = at;
    }
  }
  return best;
}

}  // namespace

std::vector<FilePatch> parse_patch(std::string_view text) {
  const std::vector<std::string_view> all = split_lines(text);
  std::vector<FilePatch> files;
  bool in_git_header = false;
  for (LineSpan lines = all; !lines.empty();) {
    std::string_view line = lines.front();
    if (line.starts_with("@@ -") && !files.empty()) {
      files.back().hunks.push_back(read_hunk(lines));
      in_git_header = false;
      continue;
    }
    lines = lines.subspan(1);
    if (consume(line, "diff --git ")) {
      // The two names are equal, unless later lines give them.
      const std::string path = read_path(line.substr(line.size() / 2));
      files.push_back({path, path});
      in_git_header = true;
    } else if (line.starts_with("--- ") && !lines.empty() && lines.front().starts_with("+++ ")) {
      if (in_git_header) {
        continue;
      }
      // As in `diff -u x.orig x`, two names do not make a rename.
      const std::string from = read_path(line.substr(4));
      const std::string to = read_path(lines.front().substr(4));
      files.push_back({from.empty() || to.empty() ? from : to, to});
    } else if (in_git_header) {
      read_git_header(line, files.back());
    }
  }
  if (files.empty()) {
    throw SnapshotError("it is not a unified diff");
  }
  return files;
}

std::string apply_hunks(const FilePatch& patch, std::string_view content) {
  const std::vector<std::string_view> lines = split_lines(content);
  std::string result;
  std::size_t copied = 0;
  std::size_t last_line = 0;
  std::size_t last_at = 0;
  for (const PatchHunk& hunk : patch.hunks) {
    const auto at = locate(hunk, lines, copied, last_at + (hunk.line - last_line));
    if (!at) {
      throw SnapshotError(fmt::format("its hunk for line {} of {} matches nowhere", hunk.line + 1, patch.from));
    }
    for (; copied < *at; ++copied) {
      result += lines[copied];
    }
    for (const std::string& line : hunk.after) {
      result += line;
    }
    copied += hunk.before.size();
    last_line = hunk.line;
    last_at = *at;
  }
  for (; copied < lines.size(); ++copied) {
    result += lines[copied];
  }
  return result;
}

}  // namespace cubisect::git
