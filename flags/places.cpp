#include "flags/places.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "flags/placeholders.hpp"
#include "harness/base/text.hpp"

namespace cubisect::flags {
namespace {

std::string value_of(std::string_view name, const Places& places) {
  for (const auto& [known, member] : place_members) {
    if (known == name) {
      return places.*member;
    }
  }
  return "{" + std::string(name) + "}";
}

/// Follows shell text far enough to know which quotes are open.
class ShellQuotes {
 public:
  void read(std::string_view text) {
    for (const char letter : text) {
      if (std::exchange(escaped_, false)) {
        continue;
      }
      if (letter == '\\' && open_ != '\'') {
        escaped_ = true;
      } else if (letter == open_) {
        open_ = 0;
      } else if (open_ == 0 && (letter == '\'' || letter == '"')) {
        open_ = letter;
      }
    }
  }

  /// The value, spelt so that the shell takes it literally here.
  [[nodiscard]] std::string protect(std::string_view value) {
    // A backslash before the place would escape our quote. No place starts with a letter that minds having one.
    if (escaped_ && !value.empty()) {
      escaped_ = false;
      return value.front() + (value.size() == 1 ? "" : protect(value.substr(1)));
    }
    if (open_ == 0) {
      return shell_word(value);
    }
    std::string result;
    for (const char letter : value) {
      if (open_ == '\'' && letter == '\'') {
        result += "'\\'";
      } else if (open_ == '"' && std::string_view("$`\"\\").find(letter) != std::string_view::npos) {
        result += '\\';
      }
      result += letter;
    }
    return result;
  }

 private:
  char open_ = 0;
  bool escaped_ = false;
};

/// A text that starts with a place is left alone: once filled, that is absolute.
std::string fill_path(std::string_view text, const std::string& base, const Places& places) {
  std::string path = fill(text, places);
  const bool starts_with_folder = path.starts_with('{') && !text.starts_with("{{");
  return path.empty() || starts_with_folder ? path : (std::filesystem::path(base) / path).string();
}

}  // namespace

std::string fill(std::string_view text, const Places& places) {
  std::string result;
  while (!text.empty()) {
    const Piece piece = take_plan_piece(text);
    result += piece.placeholder ? value_of(piece.text, places) : std::string(piece.text);
  }
  return result;
}

std::string fill_shell(std::string_view text, const Places& places) {
  std::string result;
  ShellQuotes quotes;
  while (!text.empty()) {
    const Piece piece = take_plan_piece(text);
    if (piece.placeholder) {
      result += quotes.protect(value_of(piece.text, places));
    } else {
      quotes.read(piece.text);
      result += piece.text;
    }
  }
  return result;
}

Step fill(const Step& step, const Places& places) {
  Step filled = step;
  for_each_text(filled, [&](std::string& text) { text = fill(text, places); });
  if (step.shell && !step.command.empty()) {
    filled.command.back() = fill_shell(step.command.back(), places);
  }
  filled.cwd = step.cwd.empty() ? places.source : fill_path(step.cwd, places.source, places);
  filled.stdin_file = fill_path(step.stdin_file, filled.cwd, places);
  return filled;
}

Benchmark fill(const Benchmark& benchmark, const Places& places) {
  Benchmark filled = benchmark;
  filled.step = fill(benchmark.step, places);
  for_each_own_text(filled, [&](std::string& text) { text = fill(text, places); });
  for (std::size_t n = 0; n < filled.readers.size(); ++n) {
    filled.readers[n].file = fill_path(benchmark.readers[n].file, filled.step.cwd, places);
  }
  return filled;
}

Input fill(const Input& input, const Places& places) {
  return {input.path, fill_path(input.origin, places.recipe_dir, places)};
}

}  // namespace cubisect::flags
