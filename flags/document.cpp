#include "flags/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "flags/recipe.hpp"
#include "harness/base/error.hpp"
#include "harness/base/suggest.hpp"

namespace cubisect::flags {
namespace {

using nlohmann::json;

/// A first pass for what the parser would let through in silence, or report in its own words.
class SyntaxCheck : public json::json_sax_t {
 public:
  SyntaxCheck(std::string_view text, std::string_view file) : text_(text), file_(file) {}

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_array(std::size_t) override { return true; }
  bool end_array() override { return true; }

  bool start_object(std::size_t) override {
    keys_.emplace_back();
    return true;
  }

  bool end_object() override {
    keys_.pop_back();
    return true;
  }

  bool key(string_t& key) override {
    if (key.find('\0') != std::string::npos) {
      throw Error(fmt::format("{}: the key {} holds \\u0000, which no command can take", file_, json_string(key)),
                  "remove it");
    }
    if (!keys_.back().insert(key).second) {
      throw Error(fmt::format("{}: the key \"{}\" stands twice in one object", file_, key), "keep one of them");
    }
    return true;
  }

  bool parse_error(std::size_t position, const std::string&, const json::exception& error) override {
    const std::string_view before = text_.substr(0, position - 1);
    const std::size_t column = before.size() - (before.rfind('\n') + 1) + 1;
    // The library writes "[id] parse error at PLACE: syntax error while parsing THING - CAUSE", or "[id] CAUSE".
    std::string_view cause = error.what();
    const std::size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != std::string_view::npos ? dash + 3 : cause.find("] ") + 2);
    throw Error(fmt::format("{}: broken JSON at line {}, column {}: {:.200}", file_,
                            std::ranges::count(before, '\n') + 1, column, cause),
                "look there for a missing or extra comma, quote or bracket");
  }

 private:
  std::string_view text_;
  std::string_view file_;
  std::vector<std::set<std::string>> keys_;
};

std::string describe(const json& value) {
  if (value.is_structured()) {
    return value.is_array() ? "a list" : "an object";
  }
  return fmt::format("{:.60}", value.dump());
}

}  // namespace

std::string json_string(const std::string& text) {
  return json(text).dump(-1, ' ', false, json::error_handler_t::replace);
}

struct Node::Document {
  std::string file;
  json root;
};

Node::Node(std::shared_ptr<const Document> document, const json& value, std::string place)
    : document_(std::move(document)), value_(&value), place_(std::move(place)) {}

Node Node::parse(std::string_view text, const std::string& file) {
  constexpr bool ignore_comments = true;
  SyntaxCheck check(text, file);
  json::sax_parse(text, &check, json::input_format_t::json, true, ignore_comments);
  const auto document =
      std::make_shared<const Document>(Document{file, json::parse(text, nullptr, true, ignore_comments)});
  return {document, document->root, ""};
}

void Node::refuse(std::string_view problem, const std::string& remedy) const {
  throw Error(fmt::format("{}: {} {}", document_->file, place_.empty() ? "the recipe" : place_, problem), remedy);
}

void Node::expect(bool fits, std::string_view wanted, std::string_view example) const {
  if (!fits) {
    refuse(fmt::format("must be {}, but is {}", wanted, describe(*value_)), fmt::format("write it like {}", example));
  }
}

bool Node::is_list() const { return value_->is_array(); }
bool Node::is_text() const { return value_->is_string(); }

std::string Node::text() const {
  expect(is_text(), "a string", "\"this\", in quotes");
  const auto& text = value_->get_ref<const std::string&>();
  if (text.find('\0') != std::string::npos) {
    refuse("holds \\u0000, which no command can take", "remove it");
  }
  if (text.find(fill_in_mark) != std::string::npos) {
    refuse(fmt::format("is not filled in yet: \"{}\"", text), "write the real thing in place of that mark");
  }
  return text;
}

std::string Node::word() const {
  std::string word = text();
  if (word.empty()) {
    refuse("is empty", "fill it in, or leave it out");
  }
  return word;
}

std::string Node::scalar() const {
  expect(is_text() || value_->is_number() || value_->is_boolean(), "a string, a number or a boolean", "\"text\" or 10");
  return is_text() ? text() : value_->dump();
}

bool Node::boolean() const {
  expect(value_->is_boolean(), "true or false", "true, without quotes");
  return value_->get<bool>();
}

double Node::number() const {
  expect(value_->is_number() && value_->get<double>() >= 0, "a number, 0 or more", "2.5, without quotes");
  return value_->get<double>();
}

int Node::count() const {
  expect(value_->is_number_unsigned() && value_->get<std::uint64_t>() <= std::numeric_limits<int>::max(),
         "a whole number, 0 or more", "2, without quotes");
  return value_->get<int>();
}

std::size_t Node::choice(const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, text());
  if (found == choices.end()) {
    refuse(fmt::format("cannot be \"{}\"", text()), suggest(text(), choices));
  }
  return found - choices.begin();
}

std::vector<Node> Node::list() const {
  expect(is_list(), "a list", "[first, second]");
  std::vector<Node> items;
  for (const json& item : *value_) {
    items.push_back({document_, item, fmt::format("{}[{}]", place_, items.size())});
  }
  return items;
}

std::vector<std::string> Node::texts() const {
  expect(is_list(), "a list of strings", R"(["first", "second"])");
  std::vector<std::string> texts;
  std::ranges::transform(list(), std::back_inserter(texts), &Node::text);
  return texts;
}

std::vector<std::string> Node::words() const {
  expect(is_list(), "a list of strings", R"(["first", "second"])");
  std::vector<std::string> words;
  std::ranges::transform(list(), std::back_inserter(words), &Node::word);
  return words;
}

std::vector<std::pair<std::string, Node>> Node::members() const {
  expect(value_->is_object(), "an object", R"({"key": "value"})");
  std::vector<std::pair<std::string, Node>> members;
  for (const auto& [key, value] : value_->get_ref<const json::object_t&>()) {
    members.emplace_back(key, Node(document_, value, place_.empty() ? key : place_ + "." + key));
  }
  return members;
}

std::optional<Node> Fields::get(const std::string& key) {
  known_.push_back(key);
  const auto found = std::ranges::find(members_, key, &std::pair<std::string, Node>::first);
  return found == members_.end() ? std::nullopt : std::optional(found->second);
}

bool Fields::has(std::string_view key) const {
  return std::ranges::any_of(members_, [&](const auto& member) { return member.first == key; });
}

void Fields::finish(const std::vector<std::string>& required) const {
  for (const auto& member : members_) {
    if (std::ranges::find(known_, member.first) == known_.end()) {
      object_.refuse(fmt::format("has the unknown key \"{}\"", member.first), suggest(member.first, known_));
    }
  }
  for (const std::string& key : required) {
    if (!has(key)) {
      object_.refuse(fmt::format("has no \"{}\"", key), "add that key");
    }
  }
}

}  // namespace cubisect::flags
