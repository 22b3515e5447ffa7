#include "harness/results/stored.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>

#include "db/commits.hpp"
#include "db/findings.hpp"
#include "harness/base/error.hpp"
#include "harness/base/suggest.hpp"
#include "harness/base/text.hpp"
#include "harness/project/branches.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::results {
namespace {

using Fits = bool (*)(const std::string& stored, const std::string& wanted);

bool equals(const std::string& stored, const std::string& wanted) { return stored == wanted; }
bool starts_with(const std::string& stored, const std::string& wanted) { return stored.starts_with(wanted); }

/// Whether a label such as `grid=8,threads=1` has each of the wanted cells.
bool has_cells(const std::string& label, const std::string& wanted) {
  const std::size_t comma = wanted.find(',');
  return ("," + label + ",").find("," + wanted.substr(0, comma) + ",") != std::string::npos &&
         (comma == std::string::npos || has_cells(label, wanted.substr(comma + 1)));
}

std::vector<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::vector<std::string>{} : std::vector{text};
}

struct Filter {
  const char* what;
  std::string Series::* field;
  std::vector<std::string> wanted;  ///< Empty for any.
  Fits fits;

  [[nodiscard]] bool passes(const Series& series) const {
    return wanted.empty() || std::ranges::any_of(wanted, [&](const auto& one) { return fits(series.*field, one); });
  }

  void require_known(const std::vector<Series>& all) const {
    std::set<std::string> known;
    for (const Series& series : all) {
      known.insert(series.*field);
    }
    for (const std::string& one : wanted) {
      if (!all.empty() && std::ranges::none_of(known, [&](const auto& stored) { return fits(stored, one); })) {
        known.erase("");
        throw Error(fmt::format("the database has no results of the {} \"{}\"", what, one),
                    suggest(one, {known.begin(), known.end()}));
      }
    }
  }
};

void add_configs(const flags::Recipe& recipe, const flags::Settings& settings, std::set<std::string>& configs) {
  flags::check_settings(recipe, settings);
  if (!recipe.benchmarks.empty()) {
    for (const auto& [benchmark, variant] : flags::select_targets(recipe, {}, {}, settings)) {
      configs.insert(flags::config_hash(recipe, benchmark, variant, settings));
    }
  }
}

/// With those of `bisect --over` for each of the `variables`.
void keep_present_configs(const Project& project, const std::set<std::string>& variables, std::vector<Series>& series) {
  const flags::Recipe& recipe = project.recipe();
  std::set<std::string> configs;
  for (const std::string& name : variables) {
    flags::Settings settings = project.settings();
    settings[name] = any_value;
    try {
      add_configs(recipe, settings, configs);
    } catch (const Error&) {
      continue;  // It was another recipe's variable.
    }
  }
  try {
    add_configs(recipe, project.settings(), configs);
  } catch (const Error&) {
    // A recipe that is only for --over may give its variable no value.
    if (configs.empty()) {
      throw;
    }
  }
  std::erase_if(series, [&](const Series& one) { return !one.is_imported() && !configs.contains(one.config); });
}

std::string suggest_metric(const std::string& glob, const std::set<std::string>& paths) {
  constexpr std::size_t most = 6;
  const std::string word = probes::kernel_of(glob).value_or(glob);
  std::vector<std::string> alike;
  std::ranges::copy_if(paths, std::back_inserter(alike),
                       [&](const std::string& path) { return path.find(word) != std::string::npos; });
  if (alike.empty() && paths.size() <= 2 * most) {
    return suggest(glob, {paths.begin(), paths.end()});
  }
  alike.resize(std::min(alike.size(), most));
  return fmt::format("{}`cubisect show --metric '**'` lists a commit's metrics",
                     alike.empty() ? "" : fmt::format("some that look alike: {}; ", fmt::join(alike, ", ")));
}

template <typename T>
void keep_only(const std::vector<std::size_t>& kept, std::vector<T>& items) {
  for (std::size_t place = 0; place < kept.size(); ++place) {
    if (place != kept[place]) {
      items[place] = std::move(items[kept[place]]);
    }
  }
  items.resize(kept.size());
}

/// Returns whether `last` has cut anything off.
bool narrow(History& history, const Window& window) {
  std::vector<std::size_t> kept;
  for (std::size_t index = 0; index < history.points.size(); ++index) {
    // Points on the branch come first.
    if (!window.off_branch && !history.points[index].position && !kept.empty() && history.points[kept[0]].position) {
      break;
    }
    if (std::ranges::any_of(history.metrics, [&](const auto& metric) { return metric.values[index].runs > 0; })) {
      kept.push_back(index);
    }
  }
  const bool cut = window.last && *window.last < std::ssize(kept);
  if (cut) {
    kept.erase(kept.begin(), kept.end() - *window.last);
  }
  keep_points(history, kept);
  return cut;
}

}  // namespace

void keep_points(History& history, const std::vector<std::size_t>& kept) {
  keep_only(kept, history.points);
  for (MetricHistory& metric : history.metrics) {
    keep_only(kept, metric.values);
  }
  std::erase_if(history.metrics, [](const MetricHistory& metric) {
    return std::ranges::none_of(metric.values, [](const RunSummary& value) { return value.runs > 0; });
  });
}

std::vector<std::string> globs_of(const Selection& selection) {
  std::vector<std::string> globs = selection.metrics;
  for (const std::string& kernel : selection.kernels) {
    globs.push_back(probes::kernel_metric(kernel, "time"));
  }
  return globs;
}

std::vector<std::string> watched_globs(const Project& project, const db::Store& store, const Series& series,
                                       std::vector<std::string> named) {
  if (named.empty() && project.has_recipe()) {
    const auto& benchmarks = project.recipe().benchmarks;
    const auto entry = std::ranges::find(benchmarks, series.benchmark, &flags::BenchmarkEntry::name);
    named = entry == benchmarks.end() ? named : entry->benchmark.watch;
  }
  // Results from traccc have no times, and so none of the usual set.
  if (const std::string leaf = kernel_time_leaf(db::series_metrics(store, series)); named.empty() && leaf != "time") {
    named.push_back("kernel/*/" + leaf);
  }
  return named;
}

void require_known_metrics(const db::Store& store, const std::vector<Series>& series, const Selection& selection) {
  std::set<std::string> paths;
  for (const Series& one : series) {
    for (MetricInfo& metric : db::series_metrics(store, one)) {
      paths.insert(std::move(metric.path));
    }
  }
  for (const std::string& glob : globs_of(selection)) {
    const auto matches = [&](const std::string& path) { return glob_matches(glob, path); };
    if (!paths.empty() && std::ranges::none_of(paths, matches)) {
      throw Error(fmt::format("no stored metric matches \"{}\"", glob), suggest_metric(glob, paths));
    }
  }
}

bool Selection::wants(const std::string& path) const {
  const auto matches = [&](const std::string& glob) { return glob_matches(glob, path); };
  return !names_metrics() || std::ranges::any_of(globs_of(*this), matches);
}

db::Store open_results(const Project& project, const std::string& branch) {
  db::Store store(project.database_path(), db::Store::Access::read);
  if (!std::filesystem::exists(store.path())) {
    throw Error(fmt::format("there is no database at {}", store.path().string()),
                "measure something first, as with `cubisect sweep HEAD`, or give the right file with --db");
  }
  follow_branch(project, store, branch);
  return store;
}

std::vector<Series> select_series(const Project& project, const db::Store& store, const Selection& selection) {
  const ProjectOptions& options = project.options();
  std::vector<Series> all = db::all_series(store);
  std::set<std::string> variables;
  for (const Finding& finding : selection.with_values ? db::read_findings(store) : std::vector<Finding>()) {
    if (finding.over && std::ranges::count(all, finding.series) == 0) {
      all.push_back(finding.series);
      variables.insert(finding.over->name);
    }
  }
  std::vector<Series> series = all;
  for (const Filter& filter : {Filter{"benchmark", &Series::benchmark, options.benchmarks, equals},
                               Filter{"variant", &Series::variant, options.variants, has_cells},
                               Filter{"machine", &Series::machine, unless_empty(options.machine), equals},
                               Filter{"profiler", &Series::profiler, unless_empty(selection.profiler), equals},
                               Filter{"config", &Series::config,
                                      unless_empty(selection.config == "all" ? "" : selection.config), starts_with}}) {
    filter.require_known(all);
    std::erase_if(series, [&](const Series& one) { return !filter.passes(one); });
  }
  if (selection.config.empty() && project.has_recipe()) {
    keep_present_configs(project, variables, series);
  } else if (!options.settings.empty()) {
    throw Error("--set chooses a config of the present recipe, but none is in use",
                "leave out --config and give --recipe FILE, or leave out --set");
  }
  return series;
}

std::string explain_absence(const Project& project, const db::Store& store, const Selection& selection,
                            const std::optional<std::string>& commit) {
  const std::string revision = commit ? short_hash(*commit) : "HEAD";
  const std::string measure = fmt::format("`cubisect sweep {}`", revision);
  if (db::all_series(store).empty()) {
    return fmt::format("the database {} holds no results yet\n  measure with {}", store.path().string(), measure);
  }
  Selection widened = selection;
  widened.config = selection.config.empty() ? "all" : selection.config;
  ProjectOptions options = project.options();
  options.settings.clear();
  std::set<Series> others;
  for (Series& series : select_series(Project(options), store, widened)) {
    others.insert(std::move(series));
  }
  for (const Series& series : select_series(project, store, selection)) {
    others.erase(series);
  }
  const std::string subject = commit ? fmt::format("commit {} has no results", revision) : "there are no results";
  if (others.empty()) {
    return fmt::format("{}{}\n  measure with {}", subject, selection.names_metrics() ? " of that metric" : "", measure);
  }
  return fmt::format(
      "{} under the present recipe, but the database holds {} of other recipes or settings\n"
      "  add --config all to see them, or measure with {}",
      subject, counted(others.size(), "config"), measure);
}

Commit resolve_stored(const Project& project, const db::Store& store, const std::string& revision) {
  if (project.has_repository()) {
    if (const auto hash = project.repository().try_resolve(revision)) {
      return project.commit_record(*hash);
    }
  } else if (const auto newest = revision == "HEAD" ? db::newest_measured_commit(store) : std::nullopt) {
    return *newest;
  }
  const std::vector<Commit> found = db::find_commits(store, revision);
  if (found.size() == 1) {
    return found.front();
  }
  if (found.size() > 1) {
    throw Error(fmt::format("revision \"{}\" fits {} stored commits", revision, found.size()),
                "give more digits of the hash");
  }
  if (project.has_repository()) {
    return project.commit_record(project.repository().resolve(revision));
  }
  throw Error(fmt::format("the database {} has no commit \"{}\"", store.path().string(), revision),
              "give the hash or tag of a measured commit; other revisions need the repository (--repo DIR)");
}

CommitResults read_commit(const Project& project, const db::Store& store, const Selection& selection,
                          const std::string& revision) {
  const std::vector<Series> series = select_series(project, store, selection);
  require_known_metrics(store, series, selection);
  CommitResults shown{.commit = resolve_stored(project, store, revision), .narrowed = selection.names_metrics()};
  shown.results = db::commit_results(store, shown.commit.hash);
  shown.failures = db::read_failures(store, shown.commit.hash);
  for (StoredResult& result : shown.results) {
    std::erase_if(result.metrics, [&](const StoredMetric& one) { return !selection.wants(one.metric.path); });
  }
  const auto selected = [&](const Series& one) { return std::ranges::find(series, one) != series.end(); };
  std::erase_if(shown.results, [&](const StoredResult& one) { return !selected(one.series) || one.metrics.empty(); });
  std::erase_if(shown.failures, [&](const FailedCommit& one) { return !selected(one.series); });
  return shown;
}

std::vector<SeriesHistory> read_histories(const Project& project, const db::Store& store, const Selection& selection,
                                          const Window& window) {
  const std::vector<Series> series = select_series(project, store, selection);
  require_known_metrics(store, series, selection);
  std::vector<FailedCommit> failures = db::read_failures(store);
  std::ranges::stable_sort(failures, {}, &FailedCommit::position);
  std::vector<SeriesHistory> histories;
  for (const Series& one : series) {
    SeriesHistory shown{
        db::read_history(store, one, [&](const MetricInfo& metric) { return selection.wants(metric.path); })};
    const bool cut = narrow(shown.history, window);
    if (shown.history.points.empty()) {
      continue;
    }
    const auto start = shown.history.points.front().position;
    std::ranges::copy_if(failures, std::back_inserter(shown.failures), [&](const FailedCommit& failed) {
      return failed.series == one && failed.position && (!cut || (start && failed.position >= start));
    });
    histories.push_back(std::move(shown));
  }
  return histories;
}

}  // namespace cubisect::results
