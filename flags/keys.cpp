// Stored results are found by these keys, so they must stay the same from release to release. That is why a value at
// its default is left out: a key that is added later changes the hash only of the recipes that use it.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "flags/plan.hpp"
#include "harness/base/digest.hpp"

namespace cubisect::flags {
namespace {

using nlohmann::json;

enum class Detail { what_shapes_results, everything };

std::string dump(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

template <typename Value>
void put(json& object, const char* key, const Value& value, const Value& usual = {}) {
  if (value != usual) {
    object[key] = value;
  }
}

json describe(const Step& step, Detail detail) {
  json object = json::object();
  put(object, "command", step.command);
  put(object, "cwd", step.cwd, Step().cwd);
  put(object, "env", step.env);
  put(object, "stdin", step.stdin_file);
  put(object, "wrapper", step.wrapper);
  put(object, "shell", step.shell);
  if (detail == Detail::everything) {
    put(object, "name", step.name);
    put(object, "timeout", step.timeout.value_or(0));
    put(object, "retries", step.retries);
    put(object, "on_driver", step.on_driver);
  }
  return object;
}

json describe(const Benchmark& benchmark, Detail detail) {
  json object = describe(benchmark.step, detail);
  put(object, "profiler", to_string(benchmark.profiler), to_string(Benchmark().profiler));
  put(object, "warmup", benchmark.warmup, Benchmark().warmup);
  put(object, "event_marker", benchmark.event_marker);
  put(object, "skip_events", benchmark.skip_events);
  put(object, "nvtx_range", benchmark.nvtx_range);
  put(object, "collect_copies", benchmark.collect.copies);
  put(object, "collect_memory", benchmark.collect.memory);
  put(object, "collect_nvtx", benchmark.collect.nvtx);
  put(object, "workload", benchmark.workload);
  put(object, "ncu_wrapper", benchmark.ncu.wrapper);
  put(object, "ncu_args", benchmark.ncu.args);
  put(object, "must_appear", benchmark.checks.must_appear);
  put(object, "must_not_appear", benchmark.checks.must_not_appear);
  put(object, "prepare", benchmark.prepare);
  put(object, "binaries", benchmark.only_reads() ? benchmark.binaries : Arguments());
  for (const Report& report : benchmark.readers) {
    object["readers"].push_back({{"format", report.format}, {"file", report.file}});
  }
  for (const probes::KernelGroup& group : benchmark.kernel_groups) {
    object["kernel_groups"].push_back({{"name", group.name}, {"regex", group.regex}});
  }
  for (const OutputMetric& metric : benchmark.metrics) {
    json& described = object["metrics"][metric.name];
    put(described, "regex", metric.regex);
    put(described, "unit", metric.unit);
    put(described, "decimal", metric.decimal);
    if (metric.better != probes::Better::neither) {
      described["better"] = metric.better == probes::Better::lower ? "lower" : "higher";
    }
  }
  if (detail == Detail::everything) {
    put(object, "watch", benchmark.watch);
    put(object, "counters", benchmark.counters);  // They come from a run of their own.
    for (const MetricCheck& check : benchmark.checks.metrics) {
      object["checks"].push_back(
          {{"metric", check.metric}, {"relative", check.relative}, {"absolute", check.absolute}});
    }
  }
  return object;
}

json describe_build(const Plan& plan, Detail detail) {
  json object = json::object();
  put(object, "checkout", plan.checkout);
  put(object, "submodules", plan.submodules, true);
  put(object, "activate", plan.activate);
  for (const Patch& patch : plan.patches) {
    json described = {{"hash", digest(patch.content)}};
    if (detail == Detail::everything) {
      put(described, "rule", patch.rule);
      put(described, "path", patch.path);
    }
    object["patches"].push_back(std::move(described));
  }
  for (const Input& input : plan.inputs) {
    object["inputs"][input.path] = input.origin;
  }
  for (const Step& step : plan.build) {
    object["build"].push_back(describe(step, detail));
  }
  return object;
}

json describe(const Plan& plan, Detail detail) {
  json object = describe_build(plan, detail);
  object["benchmark"] = describe(plan.benchmark, detail);
  put(object, "skip", plan.skip.value_or(""));
  if (detail == Detail::everything) {
    put(object, "workload", plan.workload);
    for (const HeldCase& held : plan.rules) {
      object["rules"].push_back({{"name", held.rule}, {"case", held.index + 1}});
    }
  }
  return object;
}

bool any_rule_sets(const Recipe& recipe, const std::string& variable) {
  const auto sets = [&](const Case& each) { return each.then.variables.contains(variable); };
  return std::ranges::any_of(recipe.rules,
                             [&](const Rule& rule) { return sets(rule.own) || std::ranges::any_of(rule.cases, sets); });
}

}  // namespace

std::string config_hash(const Recipe& recipe, std::string_view benchmark, const Variant& variant,
                        const Settings& settings) {
  const BenchmarkEntry& entry = find_benchmark(recipe, benchmark);
  json object = {{"benchmark", describe(entry.benchmark, Detail::what_shapes_results)}};
  put(object, "activate", recipe.activate);
  put(object, "inputs", recipe.inputs);
  for (const Step& step : recipe.build) {
    if (entry.requires_step(step.name)) {
      object["build"].push_back(describe(step, Detail::what_shapes_results));
    }
  }
  for (const Variables* layer : {&recipe.variables, &variant.values, &settings}) {
    for (const auto& [name, value] : *layer) {
      object["variables"][name] = value;
    }
  }
  // A setting that repeats the recipe's value is no change, unless it thereby overrules a rule.
  for (const auto& setting : settings) {
    if (any_rule_sets(recipe, setting.first)) {
      object["overruled"].push_back(setting.first);
    }
  }
  return digest(dump(object));
}

std::string build_key(const Plan& plan, std::string_view commit, std::string_view gpu_arch) {
  json object = describe_build(plan, Detail::what_shapes_results);
  for (const auto& [place, value] : {std::pair("commit", commit), std::pair("gpu_arch", gpu_arch)}) {
    if (build_uses(plan, place)) {
      object[place] = std::string(value);
    }
  }
  return digest(dump(object));
}

std::string measurement_key(const Plan& plan) { return digest(dump(describe(plan, Detail::what_shapes_results))); }

std::string canonical_json(const Plan& plan) { return dump(describe(plan, Detail::everything)); }

}  // namespace cubisect::flags
