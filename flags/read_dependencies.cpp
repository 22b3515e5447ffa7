#include <fmt/format.h>
#include <re2/re2.h>

#include "flags/placeholders.hpp"
#include "flags/read_parts.hpp"

namespace cubisect::flags {
namespace {

std::string read_pin_regex(const Node& node) {
  std::string regex = read_regex(node);
  if (RE2(regex).NumberOfCapturingGroups() != 1) {
    node.refuse("must have exactly one group, to catch the version",
                R"text(write it like "GIT_TAG\\s+([\\w.-]+)", and other groups as (?:...))text");
  }
  return regex;
}

void read_pin_path(const Node& node, Dependency& dependency, const std::vector<Dependency>& all) {
  dependency.path = read_tree_path(node);
  dependency.pinned_by.clear();
  std::string_view rest = dependency.path;
  const Piece first = take_recipe_piece(rest);
  if (!first.placeholder) {
    return;
  }
  const auto owner = std::ranges::find(all, first.text, &Dependency::name);
  if (owner >= std::ranges::find(all, dependency.name, &Dependency::name) || !rest.starts_with('/')) {
    node.refuse(fmt::format("starts with {{{}}}, which is no folder of an earlier dependency", first.text),
                "give a path from the repository's root; or {NAME}/PATH, with NAME listed before this one");
  }
  dependency.pinned_by = owner->name;
  dependency.path = std::string(rest.substr(1));
}

}  // namespace

void read_dependencies(Fields& fields, std::vector<Dependency>& all) {
  read_named(fields, "dependencies", all, &Dependency::name, {"name", "pin"}, [&](Fields& keys, Dependency& one) {
    if (const auto name = keys.get("name");
        name && (!is_identifier(one.name) || std::ranges::count(place_names(), one.name) > 0)) {
      name->refuse(fmt::format("is \"{}\", which cannot be a placeholder of its own", one.name),
                   "use letters, digits and _, and no name that cubisect fills in, such as `source`");
    }
    keys.read("repository", one.repository, &Node::word);
    keys.read("checkout", one.checkout, &Node::words);
    if (const auto node = keys.get("pin")) {
      Fields pin(*node);
      const bool is_new = one.path.empty();
      if (const auto path = pin.get("path")) {
        read_pin_path(*path, one, all);
      }
      pin.read("regex", one.regex, read_pin_regex);
      pin.finish(is_new ? std::vector<std::string>{"path", "regex"} : std::vector<std::string>());
    }
  });
}

}  // namespace cubisect::flags
