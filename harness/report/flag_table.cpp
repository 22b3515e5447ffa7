#include "harness/report/flag_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "flags/places.hpp"
#include "harness/base/text.hpp"
#include "harness/report/json.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

std::string one_line(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::vector<flags::Step> filled_steps(const flags::Plan& plan, const flags::Places& places) {
  std::vector<flags::Step> steps;
  steps.reserve(plan.build.size() + 1);
  for (const flags::Step& step : plan.build) {
    steps.push_back(flags::fill(step, places));
  }
  if (!plan.benchmark.step.name.empty()) {
    steps.push_back(flags::fill(plan.benchmark.step, places));
  }
  return steps;
}

Json plan_json(const PlanListing& listing, const SharedPlan& shared, const flags::Places& places) {
  const flags::Plan& plan = shared.explanation.plan;
  Json entry = {{"benchmark", shared.target.benchmark},
                {"variant", shared.target.variant.label()},
                {"machine", or_null(listing.machine)},
                {"skip", or_null(plan.skip)},
                {"steps", Json::object()},
                {"rules", Json::array()},
                {"notes", Json::array()},
                {"workload", plan.workload},
                {"activate", flags::fill_shell(plan.activate, places)},
                {"patches", Json::array()},
                {"inputs", Json::object()}};
  for (const flags::Step& step : filled_steps(plan, places)) {
    Json origins = Json::array();
    std::ranges::transform(shared.explanation.origins.at(step.name), std::back_inserter(origins),
                           [](const std::string& rule) { return or_null(rule); });
    entry["steps"][step.name] = {{"command", step.command}, {"origins", origins}, {"env", step.env},
                                 {"wrapper", step.wrapper}, {"cwd", step.cwd},    {"stdin", or_null(step.stdin_file)}};
  }
  for (const flags::HeldCase& held : plan.rules) {
    entry["rules"].push_back(held.rule);
    if (!held.note.empty()) {
      entry["notes"].push_back(held.note);
    }
  }
  for (const flags::Patch& patch : plan.patches) {
    entry["patches"].push_back(patch.path);
  }
  for (const flags::Input& input : plan.inputs) {
    entry["inputs"][input.path] = flags::fill(input, places).origin;
  }
  return entry;
}

/// For each commit, what `describe` makes of each of its Plans. A long history has few Plans, so each is described
/// once, unless it names its commit.
template <typename Describe, typename Emit>
void for_each_entry(const PlanListing& listing, const Describe& describe, const Emit& emit) {
  std::vector<std::vector<std::size_t>> plans_of(listing.commits.size());
  std::vector<std::optional<std::invoke_result_t<Describe, SharedPlan, flags::Places>>> common(listing.plans.size());
  for (std::size_t index = 0; index < listing.plans.size(); ++index) {
    const SharedPlan& shared = listing.plans[index];
    if (!flags::uses(shared.explanation.plan, "commit")) {
      common[index] = describe(shared, flags::Places{.recipe_dir = listing.recipe_dir});
    }
    for (const std::size_t commit : shared.commits) {
      plans_of[commit].push_back(index);
    }
  }
  for (std::size_t position = 0; position < listing.commits.size(); ++position) {
    const std::string& commit = listing.commits[position];
    for (const std::size_t index : plans_of[position]) {
      const flags::Places places{.commit = commit, .recipe_dir = listing.recipe_dir};
      emit(commit, common[index] ? *common[index] : describe(listing.plans[index], places));
    }
  }
}

/// An entry to a line, and never the whole document as a tree: it may have 100,000 of them.
std::string listing_json(const PlanListing& listing) {
  std::string text = R"({"schema": 1, "plans": [)";
  const auto members = [&](const SharedPlan& shared, const flags::Places& places) {
    return one_line(plan_json(listing, shared, places)).substr(1);
  };
  for_each_entry(listing, members, [&](const std::string& commit, const std::string& rest) {
    text += fmt::format("{}\n{{\"commit\":\"{}\",{}", text.ends_with('[') ? "" : ",", commit, rest);
  });
  return text + "\n]}\n";
}

/// Rows of step, argument and rule.
std::vector<std::vector<Cell>> argument_rows(const SharedPlan& shared, const flags::Places& places) {
  std::vector<std::vector<Cell>> rows;
  for (const flags::Step& step : filled_steps(shared.explanation.plan, places)) {
    const std::vector<std::string>& origins = shared.explanation.origins.at(step.name);
    std::vector<std::string> words;
    if (step.cwd != places.source) {
      words.push_back(fmt::format("cd {} &&", shell_word(step.cwd)));
    }
    for (const auto& [name, value] : step.env) {
      words.push_back(name + "=" + shell_word(value));
    }
    std::ranges::transform(step.wrapper, std::back_inserter(words), shell_word);
    std::vector<std::string> givers(words.size());
    std::ranges::transform(step.command, std::back_inserter(words), shell_word);
    givers.insert(givers.end(), origins.begin(), origins.end());
    if (!step.stdin_file.empty()) {
      words.push_back("< " + shell_word(step.stdin_file));
      givers.emplace_back();
    }
    constexpr std::size_t line_width = 80;
    for (std::size_t index = 0; index < words.size(); ++index) {
      if (index > 0 && givers[index] == givers[index - 1] &&
          rows.back()[1].text.size() + words[index].size() < line_width) {
        rows.back()[1].text += " " + words[index];
      } else {
        rows.push_back({index == 0 ? step.name : "", words[index], givers[index]});
      }
    }
  }
  return rows;
}

std::string listing_csv(const PlanListing& listing) {
  Table table{.headings = {"commit", "benchmark", "variant", "skip", "step", "command", "rules"}};
  const auto rows_of = [](const SharedPlan& shared, const flags::Places& places) {
    const flags::Plan& plan = shared.explanation.plan;
    std::vector<std::string> rules;
    std::ranges::transform(plan.rules, std::back_inserter(rules), &flags::HeldCase::rule);
    std::vector<std::vector<Cell>> rows;
    for (flags::Step& step : filled_steps(plan, places)) {
      std::ranges::transform(step.command, step.command.begin(), shell_word);
      rows.push_back({"", shared.target.benchmark, shared.target.variant.label(), plan.skip.value_or(""), step.name,
                      fmt::to_string(fmt::join(step.command, " ")), fmt::to_string(fmt::join(rules, " "))});
    }
    return rows;
  };
  for_each_entry(listing, rows_of, [&](const std::string& commit, const std::vector<std::vector<Cell>>& rows) {
    for (const auto& row : rows) {
      table.rows.emplace_back(row).front() = commit;
    }
  });
  return render(table, Format::csv);
}

std::string plan_text(const PlanListing& listing, const SharedPlan& shared, Format format) {
  const flags::Plan& plan = shared.explanation.plan;
  const std::string& oldest = listing.commits[shared.commits.front()];
  flags::Places places{.recipe_dir = listing.recipe_dir};
  std::string heading = short_hash(oldest);
  if (shared.commits.size() == 1) {
    places.commit = oldest;
  } else {
    heading = fmt::format("{} commits, the first {} and the last {}", shared.commits.size(), heading,
                          short_hash(listing.commits[shared.commits.back()]));
  }
  if (const std::string label = shared.target.variant.label(); !shared.target.benchmark.empty()) {
    heading += ": " + shared.target.benchmark + (label.empty() ? "" : " with " + label);
  }
  if (plan.skip) {
    return paragraph(heading + " is skipped: " + *plan.skip, format);
  }
  std::string text = paragraph(heading, format);
  const auto remark = [&](const std::string& line) { text += paragraph("  " + line, format); };
  for (const flags::HeldCase& held : plan.rules) {
    remark(fmt::format("rule {}{}{}{}", held.rule, held.index > 0 ? fmt::format(", case {}", held.index + 1) : "",
                       held.changes_workload ? " (changes the workload)" : "",
                       held.note.empty() ? "" : ": " + held.note));
  }
  for (const flags::Patch& patch : plan.patches) {
    remark(fmt::format("patch {}, from rule {}", patch.path, patch.rule));
  }
  for (const flags::Input& input : plan.inputs) {
    remark(fmt::format("input {} -> {}", input.path, flags::fill(input, places).origin));
  }
  if (!plan.activate.empty()) {
    remark("activate " + flags::fill_shell(plan.activate, places));
  }
  return text + render(Table{{"step", "command", "from rule"}, argument_rows(shared, places)}, format);
}

/// A sentence for each dependency.
std::string pins_text(const std::vector<PinUse>& pins, Format format) {
  std::string text;
  for (auto first = pins.begin(); first != pins.end();) {
    auto end = first;
    std::size_t commits = 0;
    for (; end != pins.end() && end->dependency == first->dependency; ++end) {
      commits += end->commits.size();
    }
    text += paragraph(
        fmt::format("{} is pinned at {}, to {}{}{}.", first->dependency, counted(commits, "commit"),
                    end - first > 1 ? fmt::format("{} versions from {} to ", end - first, first->revision) : "",
                    std::prev(end)->revision,
                    first->version.empty() ? "; no clone is at hand to look in" : ", which its clone has"),
        format);
    first = end;
  }
  return text;
}

/// Newest first, since the first case that holds decides.
Json rule_json(const OptionHistory& history) {
  Json rule = {{"name", history.name}, {"step", history.step}};
  const std::vector<OptionChange>& changes = history.changes;
  const Json args = Json::array({history.argument});
  if (changes.size() > 2 || (changes.size() == 2 && changes.back().appeared)) {
    for (const OptionChange& change : std::views::reverse(changes)) {
      Json& each = rule["cases"].emplace_back(Json{{"since", change.commit}});
      if (change.appeared) {
        each["args"] = args;
      }
    }
    return rule;
  }
  for (const OptionChange& change : changes) {
    if (!change.at_root) {
      rule[change.appeared ? "since" : "until"] = change.commit;
    }
  }
  rule["args"] = args;
  return rule;
}

}  // namespace

std::string render(const PlanListing& listing, Format format) {
  if (format == Format::json) {
    return listing_json(listing);
  }
  if (format == Format::csv) {
    return listing_csv(listing);
  }
  std::string text;
  for (const SharedPlan& shared : listing.plans) {
    text += (text.empty() ? "" : "\n") + plan_text(listing, shared, format);
  }
  return text;
}

std::string render(const TableCheck& check, Format format) {
  if (format == Format::json) {
    Json faults = Json::array();
    for (const TableFault& fault : check.faults) {
      faults.push_back({{"kind", fault.kind},
                        {"rule", or_null(fault.rule)},
                        {"commit", or_null(fault.commit)},
                        {"benchmark", fault.target.benchmark},
                        {"variant", fault.target.variant.label()},
                        {"message", fault.message}});
    }
    Json pins = Json::array();
    for (const PinUse& pin : check.pins) {
      pins.push_back({{"dependency", pin.dependency},
                      {"revision", pin.revision},
                      {"version", or_null(pin.version)},
                      {"commits", pin.commits}});
    }
    return json_text({{"schema", 1},
                      {"rules", check.rules},
                      {"commits", check.commits},
                      {"launches", check.launches.value_or(0)},
                      {"pins", pins},
                      {"faults", faults}});
  }
  Table table{.headings = {"kind", "rule", "commit", "message"}};
  std::string text;
  for (const TableFault& fault : check.faults) {
    table.rows.push_back({fault.kind, fault.rule, fault.commit, fault.message});
    text += format == Format::markdown ? markdown_block(fault.message) + "\n" : terminal_text(fault.message) + "\n\n";
  }
  if (format == Format::csv) {
    return render(table, format);
  }
  text += pins_text(check.pins, format);
  return text + paragraph(fmt::format("{} in {} over {}{}.",
                                      check.faults.empty() ? "No faults" : counted(check.faults.size(), "fault"),
                                      counted(check.rules, "rule"), counted(check.commits, "commit"),
                                      check.launches ? ", with " + counted(*check.launches, "launch") : ""),
                          format);
}

std::string render(const OptionHistory& history, Format format) {
  const auto shown = [&](const std::string& commit) { return format == Format::csv ? commit : short_hash(commit); };
  Json changes = Json::array();
  Table table{.headings = {"change", "commit", "merged in", "date", "subject", "file"}};
  for (const OptionChange& change : history.changes) {
    const char* word = change.appeared ? "appeared" : "vanished";
    changes.push_back({{"change", word},
                       {"commit", change.commit},
                       {"merge", or_null(change.merge)},
                       {"date", change.date},
                       {"subject", change.subject},
                       {"files", change.files}});
    const std::string more = change.files.size() > 1 ? fmt::format(" and {} more", change.files.size() - 1) : "";
    table.rows.push_back({word, shown(change.commit), shown(change.merge), change.date.substr(0, change.date.find('T')),
                          change.subject, change.files.empty() ? "" : change.files.front() + more});
  }
  const Json rule = rule_json(history);
  if (format == Format::json) {
    return json_text({{"schema", 1}, {"option", history.argument}, {"changes", changes}, {"rule", rule}});
  }
  if (format == Format::csv) {
    return render(table, format);
  }
  const std::string pasted = one_line(rule) + "\n";
  return render(table, format) + "\n" + paragraph("For the recipe's rules:", format) +
         (format == Format::markdown ? markdown_block(pasted) : terminal_text(pasted));
}

}  // namespace cubisect::report
