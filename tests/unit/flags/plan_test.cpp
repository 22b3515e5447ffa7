#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "flags/option_search.hpp"
#include "flags/places.hpp"
#include "tests/unit/flags/support.hpp"

namespace cubisect::flags::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// a - b - c - merge, with `side` from a to the merge.
GraphFacts at(const std::string& commit, const Texts& files = {}) {
  static const git::CommitGraph graph = [] {
    git::CommitGraph made;
    made.add({{"a", {}}, {"b", {"a"}}, {"c", {"b"}}, {"side", {"a"}}, {"merge", {"c", "side"}}});
    return made;
  }();
  return {graph, commit, files};
}

Recipe with_rules(const std::string& rules, const std::string& more = "", const std::string& patch = "diff") {
  return load(
      R"({"variables": {"n": 1}, "build": [{"name": "configure", "command": ["cmake"]}, {"name": "make", "command": ["make"]}],
                  "benchmarks": [{"name": "run", "command": ["app", "-n={n}"]},
                                 {"name": "light", "command": ["script"], "needs": ["make"]}], "rules": [)" +
          rules + "]" + more + "}",
      {{"fix.patch", patch}});
}

/// The one argument of a benchmark, after both phases.
std::string filled(const std::string& text, const Variables& variables = {}, const Places& places = {.build = "/B"}) {
  Recipe recipe{.variables = variables, .benchmarks = {{.benchmark = {.step = {"run", {text}}}}}};
  return fill(plan(recipe, at("a"), "run").benchmark.step, places).command.at(0);
}

TEST(Rules, AncestryAndFilesDecide) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("since": "b")", "b c merge "},
      {R"("until": "b")", "a side "},
      {R"("since": "b", "until": "merge")", "b c "},
      {R"("at": ["a", "side"])", "a side "},
      {R"("note": "always")", "a b c side merge "},
      {R"("file_exists": "./src/side")", "side "},
      {R"("file_contains": {"path": "name", "text": "erg"})", "merge "},
      {R"("file_contains": {"path": "absent", "text": "a"})", ""},
      {R"("since": "b", "cases": [{"until": "c"}, {"at": "merge"}])", "b merge "},
  };
  for (const auto& [conditions, expected] : cases) {
    const Recipe recipe = with_rules(R"({"name": "r", )" + conditions + "}");
    std::string held;
    for (const std::string commit : {"a", "b", "c", "side", "merge"}) {
      held +=
          plan(recipe, at(commit, {{"src/" + commit, ""}, {"name", commit}}), "run").rules.empty() ? "" : commit + " ";
    }
    EXPECT_EQ(held, expected) << conditions;
  }
}

TEST(Rules, ApplyInOrderAndSayWhoGaveEachArgument) {
  const Recipe recipe = with_rules(R"(
    {"name": "add", "step": "run", "args": ["-x", "-xy", "-x"]},
    {"name": "drop", "step": "run", "since": "b", "remove_args": ["-x", "-n=1", "app"], "args": ["-z"]},
    {"name": "swap", "step": "run", "since": "c", "command": ["new"], "args": ["{n}"]})");
  EXPECT_THAT(plan(recipe, at("a"), "run").benchmark.step.command, ElementsAre("app", "-n=1", "-x", "-xy", "-x"));
  const RuleOutcomes middle = explain(recipe, at("b"), "run");
  EXPECT_THAT(middle.plan.benchmark.step.command, ElementsAre("app", "-xy", "-z"));
  EXPECT_THAT(middle.origins.at("run"), ElementsAre("", "add", "drop"));
  EXPECT_THAT(plan(recipe, at("c"), "run").benchmark.step.command, ElementsAre("new", "1"));
  EXPECT_THAT(plan(recipe, at("c"), "light").rules, IsEmpty());
}

TEST(Rules, ShapeTheSiteAndTheBuild) {
  const Recipe recipe = with_rules(R"(
    {"name": "old", "step": "configure", "until": "b", "omit": true, "patch": "fix.patch"},
    {"name": "site", "until": "b", "env": {"A": "{n}"}, "wrapper": ["old"], "retries": 2, "timeout": 9, "cwd": "sub",
     "activate": "load {n}", "inputs": ["data/x"]})",
                                   R"(, "wrapper": ["box"], "activate": "new", "inputs": {"y": "/y"})");
  const Plan old = plan(recipe, at("a"), "run");
  EXPECT_THAT(old.build, ElementsAre(Step{"make", {"make"}, "sub", {{"A", "1"}}, "", 9, {"old"}, 2}));
  EXPECT_THAT(old.patches, ElementsAre(Patch{"old", "fix.patch", "diff"}));
  EXPECT_EQ(old.activate, "load 1");
  EXPECT_EQ(fill(old.inputs.at(0), {.recipe_dir = "/r"}), (Input{"data/x", "/r/data/x"}));
  EXPECT_EQ(fill(old.inputs.at(1), {.recipe_dir = "/r"}), (Input{"y", "/y"}));
  EXPECT_THAT(plan(recipe, at("b"), "run").build.at(0).wrapper, ElementsAre("box"));
  EXPECT_THAT(plan(recipe, at("a"), "light").patches, IsEmpty());
  EXPECT_EQ(plan(recipe, at("b"), "light").build.size(), 1);
}

TEST(Rules, SkipOnlyWhatTheyConcern) {
  const Recipe recipe =
      with_rules(R"({"name": "x", "at": "a", "skip": "broken"}, {"name": "y", "at": "b", "step": "run", "omit": true},
                                      {"name": "z", "at": "c", "step": "configure", "skip": "no cmake"})");
  EXPECT_EQ(plan(recipe, at("a"), "light").skip, "broken");
  EXPECT_EQ(plan(recipe, at("b"), "run").skip, "rule \"y\" omits run");
  EXPECT_EQ(plan(recipe, at("b"), "light").skip, std::nullopt);
  EXPECT_EQ(plan(recipe, at("c"), "run").skip, "no cmake");
  EXPECT_EQ(plan(recipe, at("c"), "light").skip, std::nullopt);
}

TEST(Rules, EachWorkloadCaseHasItsOwnKey) {
  const Recipe recipe =
      with_rules(R"({"name": "field", "since": "b", "changes_workload": true}, {"name": "other", "since": "c"},
                                      {"name": "fp", "changes_workload": true, "cases": [{"since": "merge"}, {}]})");
  const auto plan_at = [&](const std::string& commit) { return plan(recipe, at(commit), "run"); };
  EXPECT_EQ(plan_at("a").workload, "fp#2");
  EXPECT_EQ(plan_at("merge").workload, "field,fp#1");
  EXPECT_THAT(workload_changes(plan_at("a"), plan_at("b")), ElementsAre("field"));
  EXPECT_THAT(workload_changes(plan_at("b"), plan_at("c")), IsEmpty());
  EXPECT_THAT(workload_changes(plan_at("c"), plan_at("merge")), ElementsAre("fp"));
}

TEST(Variables, LaterWins) {
  const Recipe recipe = with_rules(R"({"name": "r", "since": "b", "variables": {"n": 3}})");
  const auto argument = [&](const std::string& commit, const Variant& variant, const Settings& settings) {
    return plan(recipe, at(commit), "run", variant, settings).benchmark.step.command.at(1);
  };
  const Variant two{{{"n", "2"}}};
  EXPECT_EQ(argument("a", {}, {}), "-n=1");
  EXPECT_EQ(argument("a", two, {}), "-n=2");
  EXPECT_EQ(argument("b", two, {}), "-n=3");
  EXPECT_EQ(argument("b", two, {{"n", "4"}}), "-n=4");
  EXPECT_EQ(filled("{build}", {{"build", "/mine"}}), "/mine");
}

TEST(Placeholders, EscapesAndBracesSurviveBothPhases) {
  const Variables variables{{"n", "1"},    {"tool", "{build}/t{n}"},     {"dollar", "$"},
                            {"open", "{"}, {"json", R"({"a":{"b":1}})"}, {"escaped", "{{build}}"}};
  const Texts cases{{"{tool}", "/B/t1"},
                    {"{{n}} {{build}}", "{n} {build}"},
                    {"${n} ${build}", "${n} ${build}"},
                    {"{dollar}{build}", "$/B"},
                    {"{open}build}", "{build}"},
                    {"{open}{build}}", "{/B}"},
                    {"{json}", R"({"a":{"b":1}})"},
                    {R"({"k":{n}})", R"({"k":1})"},
                    {"{escaped}", "{build}"},
                    {"{} {1} {a b} }} {{ {n", "{} {1} {a b} }} {{ {n"}};
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(filled(text, variables), expected) << text;
  }
  EXPECT_EQ(filled("{build}", {}, {.source = "/S", .build = "/{source}/{{x}}"}), "/{source}/{{x}}");
  EXPECT_THROW(filled("{missing}"), Error);
  EXPECT_THROW(filled("{a}", {{"a", "{b}"}, {"b", "{a}"}}), Error);
}

TEST(Placeholders, ValuesCannotFormOneWithTheirNeighbours) {
  const auto scraps =
      rc::gen::container<std::vector<std::string>>(rc::gen::element<std::string>("{", "}", "$", "build", "{{"));
  rc::detail::TestParams seeded;
  seeded.seed = 1;
  const auto result = rc::detail::checkTestable(
      [&] {
        std::string text;
        std::string expected;
        Variables variables;
        for (const std::string& scrap : *scraps) {
          const std::string name = "v" + std::to_string(variables.size());
          variables[name] = scrap;
          const bool place = *rc::gen::arbitrary<bool>();
          text += "{" + name + (place ? "}{build}" : "}");
          expected += scrap + (place ? "/B" : "");
        }
        RC_ASSERT(filled(text, variables) == expected);
      },
      rc::detail::TestMetadata(), seeded);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>());
}

TEST(Places, RelativePathsStartAtTheSourceAndTheFolder) {
  const Step step = fill(Step{.cwd = "sub", .stdin_file = "card"}, {.source = "/S"});
  EXPECT_EQ(step.cwd, "/S/sub");
  EXPECT_EQ(step.stdin_file, "/S/sub/card");
  EXPECT_EQ(fill(Step{.cwd = "{build}"}, {}).cwd, "{build}");
}

TEST(ShellRecipe, KeepsUnknownBracesAndQuotesPlaces) {
  const Recipe recipe =
      shell_recipe("a/b", std::nullopt, R"(awk '{print}' {build}/x "{build}" '{build}' \"{jobs} {n})");
  EXPECT_EQ(recipe.name, "a_b");
  EXPECT_NO_THROW(check_settings(recipe, {{"n", "-a -b"}}));
  EXPECT_EQ(fill(plan(recipe, at("a"), "run", {}, {{"n", "-a -b"}}).benchmark.step, {.build = "/it's $x", .jobs = "2"})
                .command.back(),
            R"(awk '{print}' '/it'\''s $x'/x "/it's \$x" '/it'\''s $x' \"2 -a -b)");
}

TEST(Keys, ChangeWithWhatShapesResultsAndNothingElse) {
  struct Edit {
    std::string rule;
    bool same_build;
    bool same_measurement;
  };
  const Plan base = plan(with_rules(""), at("a"), "run");
  for (const Edit& edit : std::vector<Edit>{{R"("timeout": 5, "retries": 1, "changes_workload": true)", true, true},
                                            {R"("step": "run", "args": ["-x"])", true, false},
                                            {R"("variables": {"n": 2})", true, false},
                                            {R"("step": "make", "args": ["-x"])", false, false},
                                            {R"("step": "make", "omit": true)", false, false},
                                            {R"("env": {"A": ""})", false, false},
                                            {R"("activate": "x")", false, false},
                                            {R"("inputs": ["x"])", false, false},
                                            {R"("patch": "fix.patch")", false, false}}) {
    const Recipe recipe = with_rules(R"({"name": "r", )" + edit.rule + "}");
    const Plan edited = plan(recipe, at("a"), "run");
    EXPECT_EQ(build_key(edited, "b") == build_key(base, "a"), edit.same_build) << edit.rule;
    EXPECT_EQ(measurement_key(edited) == measurement_key(base), edit.same_measurement) << edit.rule;
    EXPECT_NE(canonical_json(edited), canonical_json(base)) << edit.rule;
    EXPECT_EQ(config_hash(recipe, "run"), config_hash(with_rules(""), "run")) << edit.rule;
  }
  const std::string patching = R"({"name": "r", "patch": "fix.patch"})";
  EXPECT_NE(build_key(plan(with_rules(patching, "", "one"), at("a"), "run"), "a"),
            build_key(plan(with_rules(patching, "", "two"), at("a"), "run"), "a"));
}

TEST(Keys, TheCommitAndTheCardCountOnlyWhereTheBuildUsesThem) {
  const Plan built =
      plan(with_rules(R"({"name": "r", "step": "make", "args": ["{commit}", "{gpu_arch}"]})"), at("a"), "run");
  EXPECT_NE(build_key(built, "a", "90"), build_key(built, "b", "90"));
  EXPECT_NE(build_key(built, "a", "90"), build_key(built, "a", "80"));
  const Plan run =
      plan(with_rules(R"({"name": "r", "step": "run", "args": ["{commit}", "{{gpu_arch}}"]})"), at("a"), "run");
  EXPECT_EQ(build_key(run, "a"), build_key(run, "b"));
  EXPECT_TRUE(uses(run, "commit"));
  EXPECT_FALSE(uses(run, "gpu_arch"));
}

TEST(Keys, AnEditOrASettingStartsAnotherConfig) {
  const auto config = [](const std::string& keys, const Settings& settings = {}) {
    return config_hash(load(R"({"variables": {"n": 1}, "benchmarks": [{"name": "b", "command": ["x"])" + keys + "}]}"),
                       "b", {}, settings);
  };
  // Databases hold this value: if it changes, every user's history is cut off from the recipe.
  EXPECT_EQ(config(""), "1cb8e372fd945598");
  EXPECT_EQ(config(R"(, "timeout": 5, "watch": ["gpu/time"], "profiler": "cupti")"), config(""));
  EXPECT_EQ(config("", {{"n", "1"}}), config(""));
  EXPECT_NE(config("", {{"n", "2"}}), config(""));
  for (const std::string keys :
       {R"("env": {"A": 1})", R"("collect": ["memory"])", R"("profiler": "none")", R"("stdin": "x")"}) {
    EXPECT_NE(config(", " + keys), config("")) << keys;
  }
  const Recipe ruled = with_rules(R"({"name": "r", "since": "b", "variables": {"n": 3}})");
  EXPECT_NE(config_hash(ruled, "run", {}, {{"n", "1"}}), config_hash(ruled, "run"));
}

TEST(Traccc, ThePresetGivesTheRightCaseForEveryCommit) {
  const std::vector<TracccCommit> history = traccc_history();
  if (history.empty()) {
    GTEST_SKIP() << "needs CUBISECT_SHARED_DATA";
  }
  ASSERT_EQ(history.size(), 2439);
  git::CommitGraph graph;
  std::vector<git::CommitGraph::GraphNode> nodes;
  std::ranges::transform(history, std::back_inserter(nodes), &TracccCommit::node);
  graph.add(nodes);
  const Recipe recipe = load(R"({"include": ["traccc"]})");
  for (const TracccCommit& row : history) {
    const Plan planned = plan(recipe, GraphFacts(graph, row.node.commit), "throughput");
    const auto has = [&](const char* argument) {
      return std::ranges::count(planned.benchmark.step.command, argument) == 1;
    };
    const bool warned = !planned.rules.at(0).note.empty();
    ASSERT_EQ(row.deterministic, has("--deterministic") ? "flag" : warned ? "random" : "default") << row.node.commit;
    const bool knows_geom_source = graph.is_ancestor("a10658a5a51b052735091e99a3ae9ec933c4776a", row.node.commit);
    ASSERT_EQ(row.boolean_flags == "implicit" && knows_geom_source, has("--use-acts-geom-source")) << row.node.commit;
    ASSERT_EQ(row.boolean_flags != "implicit", planned.workload.find("default-material") != std::string::npos);
    ASSERT_EQ(row.boolean_flags != "implicit", has("--use-acts-geom-source=1")) << row.node.commit;
    ASSERT_EQ(row.bfield == "yes", has("--read-bfield-from-file")) << row.node.commit;
    ASSERT_EQ(row.bfield == "yes", planned.workload.starts_with("bfield")) << row.node.commit;
  }
  const Recipe acts = load(R"({"include": ["traccc-acts"]})");
  EXPECT_EQ(plan(acts, at("a"), "throughput").benchmark,
            plan(recipe, GraphFacts(graph, history.back().node.commit), "throughput").benchmark);
  EXPECT_THAT(acts.paths, ::testing::IsSupersetOf({"Traccc/", "Detray/", "codegen/", "Core/"}));
}

TEST(OptionSearch, FindsDefinitionsAndNotMentions) {
  const OptionSpelling option = spell_option("order=fixed");
  EXPECT_EQ(option.argument, "--order=fixed");
  for (const char* source : {R"(add("order", v))", R"(("order,o"))", R"(("o,order"))", R"(add("-o,--order"))",
                             R"(starts_with("--order="))", "  --order) shift;;", "DEFINE_bool(order, true)"}) {
    EXPECT_TRUE(defines_option(source, option)) << source;
  }
  for (const char* source : {"int order;", R"("in order")", R"("--order-by")", R"("--no-order")", R"("--reorder")",
                             "x;\n  // --order is gone", R"("order, then")", "order"}) {
    EXPECT_FALSE(defines_option(source, option)) << source;
  }
  EXPECT_THROW((void)spell_option("--"), Error);
}

}  // namespace
}  // namespace cubisect::flags::testing
