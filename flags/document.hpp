#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cubisect::flags {

/// In quotes, and escaped.
[[nodiscard]] std::string json_string(const std::string& text);

/// A JSON value that knows where it stands, so that each complaint can say so. Every getter checks the type.
class Node {
 public:
  /// Takes comments and a byte-order mark; refuses a key that stands twice.
  [[nodiscard]] static Node parse(std::string_view text, const std::string& file);

  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_text() const;

  [[nodiscard]] std::string text() const;
  /// Text that is not empty.
  [[nodiscard]] std::string word() const;
  /// Text, a number or a boolean, as text.
  [[nodiscard]] std::string scalar() const;
  [[nodiscard]] bool boolean() const;
  /// Not negative.
  [[nodiscard]] double number() const;
  [[nodiscard]] int count() const;
  /// The index of the text among `choices`.
  [[nodiscard]] std::size_t choice(const std::vector<std::string>& choices) const;
  [[nodiscard]] std::vector<Node> list() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] std::vector<std::string> words() const;
  [[nodiscard]] std::vector<std::pair<std::string, Node>> members() const;

  [[noreturn]] void refuse(std::string_view problem, const std::string& remedy) const;

 private:
  struct Document;

  Node(std::shared_ptr<const Document> document, const nlohmann::json& value, std::string place);
  void expect(bool fits, std::string_view wanted, std::string_view example) const;

  std::shared_ptr<const Document> document_;
  const nlohmann::json* value_;
  std::string place_;
};

/// The keys of one object. It remembers which were asked for: those are the known ones.
class Fields {
 public:
  explicit Fields(const Node& object) : object_(object), members_(object.members()) {}

  [[nodiscard]] std::optional<Node> get(const std::string& key);
  [[nodiscard]] bool has(std::string_view key) const;

  /// Leaves `target` as it is where the key is absent, which is how a recipe lies over what it includes.
  template <typename Target, typename Read>
  void read(const std::string& key, Target& target, Read reader) {
    if (const auto node = get(key)) {
      target = std::invoke(reader, *node);
    }
  }

  /// Refuses a key that nobody asked for, and then the lack of a required one.
  void finish(const std::vector<std::string>& required = {}) const;

 private:
  Node object_;
  std::vector<std::pair<std::string, Node>> members_;
  std::vector<std::string> known_;
};

}  // namespace cubisect::flags
