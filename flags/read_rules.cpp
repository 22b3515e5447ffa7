#include <fmt/format.h>

#include "flags/read_parts.hpp"

namespace cubisect::flags {
namespace {

std::vector<std::string> read_one_or_more(const Node& node) {
  std::vector<std::string> words = node.is_text() ? std::vector{node.word()} : node.words();
  if (words.empty()) {
    node.refuse("is an empty list", "name at least one, or leave it out");
  }
  return words;
}

FileText read_file_text(const Node& node) {
  Fields fields(node);
  FileText wanted;
  fields.read("path", wanted.path, read_tree_path);
  fields.read("text", wanted.text, &Node::word);
  fields.finish({"path", "text"});
  return wanted;
}

void read_conditions(Fields& fields, Conditions& when) {
  fields.read("since", when.since, &Node::word);
  fields.read("until", when.until, &Node::word);
  fields.read("at", when.at, read_one_or_more);
  fields.read("file_exists", when.file_exists, read_tree_path);
  fields.read("file_contains", when.file_contains, read_file_text);
}

void read_effects(Fields& fields, Effects& then) {
  fields.read("args", then.args, &Node::texts);
  fields.read("remove_args", then.remove_args, &Node::texts);
  fields.read("command", then.command, read_command);
  fields.read("wrapper", then.wrapper, &Node::texts);
  fields.read("cwd", then.cwd, &Node::word);
  fields.read("retries", then.retries, &Node::count);
  fields.read("timeout", then.timeout, read_timeout);
  read_env(fields, then.env);
  fields.read("omit", then.omit, &Node::boolean);
  read_variables(fields, then.variables);
  fields.read("activate", then.activate, &Node::text);
  read_inputs(fields, then.inputs);
  fields.read("skip", then.skip, &Node::word);
  fields.read("changes_workload", then.changes_workload, &Node::boolean);
  fields.read("note", then.note, &Node::text);
}

/// Whether an object says by itself when a rule holds or what it passes, as one of the `cases` would.
bool is_a_case(const Fields& fields) {
  return std::ranges::any_of(std::array{"since", "until", "at", "file_exists", "file_contains", "args", "command"},
                             [&](const char* key) { return fields.has(key); });
}

}  // namespace

void read_rule(Fields& fields, Rule& rule, const std::filesystem::path& folder, const Files& files) {
  const auto read_patch = [&](const Node& node) {
    const std::filesystem::path path = folder / node.word();
    auto content = files.read(path);
    if (!content) {
      node.refuse(fmt::format("names {}, which does not exist", path.string()), "put the patch beside the recipe");
    }
    return Patch{rule.name, node.word(), std::move(*content)};
  };
  const auto read_case = [&](Fields& keys, Case& target) {
    read_conditions(keys, target.when);
    read_effects(keys, target.then);
    keys.read("patch", target.then.patch, read_patch);
  };

  fields.read("step", rule.steps, read_one_or_more);
  fields.read("disabled", rule.disabled, &Node::boolean);
  // Over an included rule, either form takes the place of the other.
  if (const auto cases = fields.get("cases")) {
    if (rule.cases.empty()) {
      rule.own = {};
    }
    rule.cases.clear();
    for (const Node& node : cases->list()) {
      Fields keys(node);
      read_case(keys, rule.cases.emplace_back());
      keys.finish();
    }
    if (rule.cases.empty()) {
      cases->refuse("is an empty list", R"(add a case, or switch the rule off with "disabled": true)");
    }
  } else if (is_a_case(fields)) {
    rule.cases.clear();
  }
  read_case(fields, rule.own);
}

}  // namespace cubisect::flags
