#pragma once

// Reads the parts of a recipe. Each `read_` function that takes a target lays the keys that it finds over it.

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "flags/document.hpp"
#include "flags/recipe.hpp"

namespace cubisect::flags {

[[nodiscard]] Arguments read_command(const Node& node);
[[nodiscard]] double read_timeout(const Node& node);
[[nodiscard]] std::string read_regex(const Node& node);
/// Relative, and inside the repository.
[[nodiscard]] std::string read_tree_path(const Node& node);

void read_variables(Fields& fields, Variables& variables);
void read_env(Fields& fields, Variables& env);
void read_inputs(Fields& fields, Variables& inputs);

[[nodiscard]] std::vector<Variant> read_matrix(const Node& node);
/// Each pair of the two, without repeats; `inner` wins where both have a name. Stops once past `max_variants`.
[[nodiscard]] std::vector<Variant> cross(const std::vector<Variant>& outer, const std::vector<Variant>& inner);

void read_step(Fields& fields, Step& step);
void read_benchmark(Fields& fields, BenchmarkEntry& entry, const Files& files);
void read_slurm(Fields& fields, Slurm& slurm);
void read_dependencies(Fields& fields, std::vector<Dependency>& all);
/// Patches lie in `folder`.
void read_rule(Fields& fields, Rule& rule, const std::filesystem::path& folder, const Files& files);

/// Reads a list of objects with names. One whose name is already in `items` lies over that one, in its place;
/// any other must have the `required` keys.
template <typename Item, typename NameOf, typename Read>
void read_named(Fields& parent, const std::string& key, std::vector<Item>& items, NameOf name_of,
                const std::vector<std::string>& required, const Read& read) {
  const auto list = parent.get(key);
  if (!list) {
    return;
  }
  const auto inherited = static_cast<std::ptrdiff_t>(items.size());
  std::set<std::string> seen;
  for (const Node& node : list->list()) {
    Fields fields(node);
    std::string name;
    fields.read("name", name, &Node::word);
    if (!name.empty() && !seen.insert(name).second) {
      node.refuse("repeats the name \"" + name + "\"", "give each a name of its own");
    }
    const auto found = std::ranges::find(items.begin(), items.begin() + inherited, name, name_of);
    const bool is_new = found == items.begin() + inherited;
    Item& item = is_new ? items.emplace_back() : *found;
    std::invoke(name_of, item) = name;
    read(fields, item);
    fields.finish(is_new ? required : std::vector<std::string>());
  }
}

}  // namespace cubisect::flags
