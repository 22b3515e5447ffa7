#include <fmt/format.h>
#include <re2/re2.h>

#include "flags/placeholders.hpp"
#include "flags/read_parts.hpp"

namespace cubisect::flags {
namespace {

constexpr double max_timeout_seconds = 1e9;

std::string read_capturing_regex(const Node& node) {
  std::string regex = read_regex(node);
  if (RE2(regex).NumberOfCapturingGroups() == 0) {
    node.refuse("has no group to catch the number", R"(put it in parentheses, as in "(\\S+) events/s")");
  }
  return regex;
}

void check_variable_name(std::string_view name, const Node& value) {
  if (!is_identifier(name)) {
    value.refuse("cannot be the name of a variable", "use letters, digits and _, and no digit first");
  }
}

Variables read_values(const Node& node) {
  Variables values;
  for (const auto& [name, value] : node.members()) {
    check_variable_name(name, value);
    values[name] = value.scalar();
  }
  return values;
}

std::string tree_path(const Node& node, const std::string& text) {
  std::string path = std::filesystem::path(text).lexically_normal().string();
  if (path.ends_with('/')) {
    path.pop_back();
  }
  if (path.empty() || path == "." || path == ".." || path.starts_with('/') || path.starts_with("../")) {
    node.refuse(fmt::format("names \"{}\", which is not inside the repository", text),
                "give a path from the repository's root, such as src/main.cu");
  }
  return path;
}

/// Where an input that is given without a place is linked: where it lies beside the recipe, else at the root.
std::string link_for(const Node& node) {
  const std::string origin = node.word();
  const std::filesystem::path path = std::filesystem::path(origin + "/").lexically_normal().parent_path();
  const bool beside = path.is_relative() && *path.begin() != ".." && origin.find('{') == std::string::npos;
  const std::string link = beside ? path.string() : path.filename().string();
  if (link.find('{') != std::string::npos) {
    node.refuse("ends in a placeholder, so its link has no name", R"(write "inputs": {"LINK": "ORIGIN"})");
  }
  return tree_path(node, link);
}

void read_metric(Fields& fields, OutputMetric& metric) {
  fields.read("regex", metric.regex, read_capturing_regex);
  fields.read("better", metric.better, [](const Node& node) {
    return node.choice({"lower", "higher"}) == 0 ? probes::Better::lower : probes::Better::higher;
  });
  fields.read("unit", metric.unit, &Node::text);
  fields.read("decimal", metric.decimal, [](const Node& node) {
    if (node.text() != "." && node.text() != ",") {
      node.refuse("is no decimal mark", R"(write "." or ",")");
    }
    return node.text();
  });
}

std::vector<probes::KernelGroup> read_kernel_groups(const Node& list) {
  std::vector<probes::KernelGroup> groups;
  for (const Node& node : list.list()) {
    Fields fields(node);
    probes::KernelGroup& group = groups.emplace_back();
    fields.read("name", group.name, &Node::word);
    fields.read("regex", group.regex, read_regex);
    fields.finish({"name", "regex"});
  }
  return groups;
}

Checks read_checks(const Node& list) {
  Checks checks;
  for (const Node& node : list.list()) {
    Fields fields(node);
    MetricCheck check;
    fields.read("metric", check.metric, &Node::word);
    fields.read("relative", check.relative, &Node::number);
    fields.read("absolute", check.absolute, &Node::number);
    if (const auto text = fields.get("must_appear")) {
      checks.must_appear.push_back(text->word());
    }
    if (const auto text = fields.get("must_not_appear")) {
      checks.must_not_appear.push_back(text->word());
    }
    const bool about_text = fields.has("must_appear") || fields.has("must_not_appear");
    if (about_text && !fields.has("metric") && !fields.has("relative") && !fields.has("absolute")) {
      fields.finish();
      continue;
    }
    fields.finish({"metric"});
    if (check.metric.find('/') == std::string::npos) {
      check.metric.insert(0, "output/");
    }
    checks.metrics.push_back(check);
  }
  return checks;
}

Collect read_collect(const Node& list) {
  Collect collect;
  const std::array kinds{&collect.copies, &collect.memory, &collect.nvtx};
  for (const Node& node : list.list()) {
    *kinds.at(node.choice({"copies", "memory", "nvtx"})) = true;
  }
  return collect;
}

std::vector<Report> read_reports(const Node& list, const std::vector<std::string>& formats) {
  const auto read_format = [&](const Node& node) { return formats.at(node.choice(formats)); };
  std::vector<Report> reports;
  for (const Node& node : list.list()) {
    Report& report = reports.emplace_back();
    if (node.is_text()) {
      report.format = read_format(node);
      continue;
    }
    Fields fields(node);
    fields.read("format", report.format, read_format);
    fields.read("file", report.file, &Node::word);
    fields.finish({"format"});
  }
  return reports;
}

Profiler read_profiler(const Node& node) {
  constexpr std::array profilers{Profiler::cupti, Profiler::ncu, Profiler::none, Profiler::code};
  std::vector<std::string> names;
  std::ranges::transform(profilers, std::back_inserter(names), to_string);
  return profilers.at(node.choice(names));
}

}  // namespace

Arguments read_command(const Node& node) {
  if (node.is_text()) {
    node.refuse("must be a list of arguments, but is one string",
                R"(write it like ["make", "-j", "{jobs}"], or for shell text ["sh", "-c", "TEXT"])");
  }
  Arguments command = node.texts();
  if (command.empty() || command.front().empty()) {
    node.refuse("names no program", R"(write it like ["make", "-j", "{jobs}"])");
  }
  return command;
}

double read_timeout(const Node& node) {
  if (node.number() == 0 || node.number() > max_timeout_seconds) {
    node.refuse("must be above 0 and at most 1e9 seconds", "for no limit, leave it out");
  }
  return node.number();
}

std::string read_regex(const Node& node) {
  const RE2 regex(node.word(), RE2::Quiet);
  if (!regex.ok()) {
    node.refuse("is not a valid regex: " + regex.error(),
                "use RE2's syntax, which has no look-around or back-references, and double each backslash");
  }
  return node.word();
}

std::string read_tree_path(const Node& node) { return tree_path(node, node.word()); }

void read_variables(Fields& fields, Variables& variables) {
  if (const auto node = fields.get("variables")) {
    for (const auto& [name, value] : read_values(*node)) {
      variables[name] = value;
    }
  }
}

void read_env(Fields& fields, Variables& env) {
  if (const auto node = fields.get("env")) {
    for (const auto& [name, value] : node->members()) {
      if (name.empty() || name.find('=') != std::string::npos) {
        value.refuse("cannot be the name of an environment variable", R"(write it like {"NAME": "value"})");
      }
      env[name] = value.scalar();
    }
  }
}

void read_inputs(Fields& fields, Variables& inputs) {
  const auto node = fields.get("inputs");
  if (node && node->is_list()) {
    std::set<std::string> links;
    for (const Node& origin : node->list()) {
      const std::string link = link_for(origin);
      if (!links.insert(link).second) {
        origin.refuse(fmt::format("would be a second link called \"{}\"", link),
                      R"(write "inputs": {"LINK": "ORIGIN"})");
      }
      inputs[link] = origin.word();
    }
  } else if (node) {
    for (const auto& [link, origin] : node->members()) {
      inputs[tree_path(origin, link)] = origin.word();
    }
  }
}

std::vector<Variant> cross(const std::vector<Variant>& outer, const std::vector<Variant>& inner) {
  std::vector<Variant> variants;
  std::set<Variables> seen;
  for (const Variant& first : outer) {
    for (Variant second : inner) {
      second.values.insert(first.values.begin(), first.values.end());
      if (seen.insert(second.values).second) {
        variants.push_back(std::move(second));
      }
      if (variants.size() > max_variants) {
        return variants;
      }
    }
  }
  return variants;
}

std::vector<Variant> read_matrix(const Node& node) {
  std::vector<Variant> variants{Variant{}};
  const auto add_axis = [&](const Node& axis, const auto& read_cell) {
    std::vector<Variant> cells;
    std::ranges::transform(axis.list(), std::back_inserter(cells), read_cell);
    if (cells.empty()) {
      axis.refuse("has no values, so nothing would be measured", "give it at least one");
    }
    variants = cross(variants, cells);
    if (variants.size() > max_variants) {
      node.refuse(fmt::format("has more than {} variants", max_variants), "list the ones you need, as objects");
    }
  };
  if (node.is_list()) {
    add_axis(node, [](const Node& cell) { return Variant{read_values(cell)}; });
    return variants;
  }
  for (const auto& axis : node.members()) {
    check_variable_name(axis.first, axis.second);
    add_axis(axis.second, [&](const Node& value) { return Variant{Variables{{axis.first, value.scalar()}}}; });
  }
  return variants;
}

void read_step(Fields& fields, Step& step) {
  fields.read("command", step.command, read_command);
  fields.read("cwd", step.cwd, &Node::word);
  read_env(fields, step.env);
  fields.read("stdin", step.stdin_file, &Node::text);
  fields.read("timeout", step.timeout, read_timeout);
  fields.read("wrapper", step.wrapper, &Node::texts);
  fields.read("retries", step.retries, &Node::count);
}

void read_benchmark(Fields& fields, BenchmarkEntry& entry, const Files& files) {
  Benchmark& benchmark = entry.benchmark;
  read_step(fields, benchmark.step);
  fields.read("needs", entry.needs, &Node::words);
  fields.read("matrix", entry.variants, read_matrix);
  fields.read("profiler", benchmark.profiler, read_profiler);
  fields.read("warmup", benchmark.warmup, &Node::count);
  fields.read("event_marker", benchmark.event_marker, &Node::text);
  fields.read("skip_events", benchmark.skip_events, &Node::count);
  fields.read("nvtx_range", benchmark.nvtx_range, &Node::text);
  fields.read("collect", benchmark.collect, read_collect);
  fields.read("counters", benchmark.counters, &Node::boolean);
  fields.read("kernel_groups", benchmark.kernel_groups, read_kernel_groups);
  read_named(fields, "metrics", benchmark.metrics, &OutputMetric::name, {"name", "regex"}, read_metric);
  fields.read("watch", benchmark.watch, &Node::words);
  fields.read("checks", benchmark.checks, read_checks);
  fields.read("workload", benchmark.workload, read_regex);
  fields.read("readers", benchmark.readers, [&](const Node& list) { return read_reports(list, files.formats); });
  fields.read("prepare", benchmark.prepare, read_command);
  fields.read("binaries", benchmark.binaries, &Node::words);
  if (const auto node = fields.get("ncu")) {
    Fields ncu(*node);
    ncu.read("wrapper", benchmark.ncu.wrapper, &Node::texts);
    ncu.read("args", benchmark.ncu.args, &Node::texts);
    ncu.finish();
  }
}

}  // namespace cubisect::flags
