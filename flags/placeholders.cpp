#include "flags/placeholders.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "flags/recipe.hpp"
#include "harness/base/error.hpp"
#include "harness/base/suggest.hpp"

namespace cubisect::flags {
namespace {

constexpr std::size_t max_nesting = 32;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_word_letter(char letter) {
  return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

/// The length of the `{identifier}` that starts the text, or 0.
std::size_t placeholder_length(std::string_view text) {
  if (!text.starts_with('{')) {
    return 0;
  }
  const auto end =
      static_cast<std::size_t>(std::find_if_not(text.begin() + 1, text.end(), is_word_letter) - text.begin());
  return end > 1 && !is_digit(text[1]) && text.substr(end).starts_with('}') ? end + 1 : 0;
}

std::string_view take(std::string_view& text, std::size_t length) {
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(taken.size());
  return taken;
}

/// Most text has none, and can be copied whole.
bool has_braces(std::string_view text) {
  return text.find('{') != std::string_view::npos || text.find('}') != std::string_view::npos;
}

bool is_place(std::string_view name) {
  return std::ranges::any_of(place_members, [&](const auto& member) { return member.first == name; });
}

class Expansion {
 public:
  Expansion(const Variables& variables, UnknownNames unknown) : variables_(variables), unknown_(unknown) {}

  void add(std::string_view text) {
    for (std::string_view rest = text; !rest.empty();) {
      const Piece piece = take_recipe_piece(rest);
      if (!piece.placeholder) {
        add_literal(piece.text);
      } else if (const auto variable = variables_.find(std::string(piece.text)); variable != variables_.end()) {
        add_variable(variable->first, variable->second);
      } else if (is_place(piece.text)) {
        result_.append("{").append(piece.text).append("}");
      } else if (unknown_ == UnknownNames::keep) {
        result_.append("{{").append(piece.text).append("}}");
      } else {
        refuse(piece.text, text);
      }
    }
  }

  std::string result() && { return std::move(result_); }

 private:
  void add_literal(std::string_view text) {
    if (!has_braces(text)) {
      result_ += text;
      return;
    }
    for (const char letter : text) {
      result_ += letter;
      if (letter == '{' || letter == '}') {
        result_ += letter;
      }
    }
  }

  void add_variable(std::string_view name, std::string_view value) {
    if (std::ranges::find(open_, name) != open_.end()) {
      throw Error(fmt::format("variable \"{0}\" is made of itself: {1} -> {0}", name, fmt::join(open_, " -> ")),
                  fmt::format("give one of them a value of its own, or write {{{{{}}}}} for plain text", name));
    }
    if (open_.size() == max_nesting || result_.size() > max_recipe_bytes) {
      throw Error(fmt::format("variable \"{}\" nests too deep or makes a text of over 1 MB", name),
                  "write its value out with fewer variables");
    }
    open_.push_back(name);
    add(value);
    open_.pop_back();
  }

  [[noreturn]] void refuse(std::string_view name, std::string_view text) const {
    std::vector<std::string> known;
    for (const auto& variable : variables_) {
      known.push_back(variable.first);
    }
    refuse_placeholder(name, text, std::move(known));
  }

  const Variables& variables_;
  UnknownNames unknown_;
  std::vector<std::string_view> open_;
  std::string result_;
};

}  // namespace

std::vector<std::string> place_names() {
  std::vector<std::string> names;
  names.reserve(place_members.size());
  for (const auto& member : place_members) {
    names.emplace_back(member.first);
  }
  return names;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) && std::ranges::all_of(text, is_word_letter);
}

Piece take_recipe_piece(std::string_view& text) {
  if (const std::size_t length = placeholder_length(text); length > 0) {
    return {take(text, length).substr(1, length - 2), true};
  }
  const std::size_t inner = placeholder_length(text.substr(1));
  if (inner > 0 && text.front() == '$') {
    return {take(text, inner + 1)};
  }
  if (inner > 0 && text.front() == '{' && text.substr(inner + 1).starts_with('}')) {
    return {take(text, inner + 2).substr(1, inner)};
  }
  const auto next =
      std::find_if(text.begin() + 1, text.end(), [](char letter) { return letter == '{' || letter == '$'; });
  return {take(text, next - text.begin())};
}

Piece take_plan_piece(std::string_view& text) {
  if (text.starts_with("{{") || text.starts_with("}}")) {
    return {take(text, 2).substr(1)};
  }
  if (const std::size_t length = placeholder_length(text); length > 0) {
    return {take(text, length).substr(1, length - 2), true};
  }
  return {take(text, text.find_first_of("{}", 1))};
}

std::string expand(std::string_view text, const Variables& variables, UnknownNames unknown) {
  if (!has_braces(text)) {
    return std::string(text);
  }
  Expansion expansion(variables, unknown);
  expansion.add(text);
  return std::move(expansion).result();
}

void refuse_placeholder(std::string_view name, std::string_view text, std::vector<std::string> variables) {
  std::ranges::move(place_names(), std::back_inserter(variables));
  throw Error(fmt::format("unknown placeholder {{{}}} in \"{}\"", name, text),
              fmt::format("{0}\n  or give it a value under \"variables\" or with --set {1}=VALUE; for plain text, "
                          "write {{{{{1}}}}}",
                          suggest(name, variables), name));
}

}  // namespace cubisect::flags
