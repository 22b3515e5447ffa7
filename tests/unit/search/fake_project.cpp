#include "tests/unit/search/fake_project.hpp"

#include <algorithm>

#include "harness/stats/paired_test.hpp"

namespace cubisect::search::fake {
namespace {

/// Like the workspace's, it evicts the least recently used of the builds that nobody asked it to keep, or else of all.
class Pool {
 public:
  /// Whether the side had to be built.
  bool use(const stats::Side& side) {
    const bool missing = std::erase(slots_, side) == 0;
    if (slots_.size() == size) {
      // The last is the other side of the comparison.
      const auto spare = std::find_if(slots_.begin(), slots_.end() - 1,
                                      [&](const stats::Side& held) { return std::ranges::count(kept, held) == 0; });
      slots_.erase(spare != slots_.end() - 1 ? spare : slots_.begin());
    }
    slots_.push_back(side);
    return missing;
  }

  std::vector<stats::Side> kept;

 private:
  static constexpr std::size_t size = 6;
  std::vector<stats::Side> slots_;
};

void answer(const stats::Request& request, const Machine& machine, Pool& pool, Bisection& bisection, Ending& ending) {
  ending.keys.push_back(request.key());
  for (const auto& side : {request.base, request.head}) {
    ending.builds += pool.use(side) ? 1 : 0;
    if (machine.fails(std::stoi(side.commit), std::stoi(side.plan_commit))) {
      bisection.record_failure(side);
      return;
    }
  }
  if (machine.workload_text(std::stoi(request.base.commit)) != machine.workload_text(std::stoi(request.head.commit))) {
    bisection.record_workload_change(request);
    return;
  }
  const auto result = compare(request, machine);
  ending.runs += result.runs;
  bisection.record(result);
}

}  // namespace

Graph::Graph(int last) { extend(add({}), last); }

int Graph::add(std::vector<int> parents) {
  const auto commit = static_cast<int>(nodes.size());
  nodes.push_back({std::move(parents), {.content = std::to_string(commit)}});
  return commit;
}

int Graph::extend(int from, int count) {
  for (int added = 0; added < count; ++added) {
    from = add({from});
  }
  return from;
}

std::vector<bool> Graph::ancestors(int commit) const {
  std::vector<bool> reached(nodes.size());
  reached[commit] = true;
  for (; commit >= 0; --commit) {
    for (const int parent : nodes[commit].parents) {
      reached[parent] = reached[parent] || reached[commit];
    }
  }
  return reached;
}

std::vector<Commit> Graph::parents(const Commit& commit) const {
  std::vector<Commit> names;
  for (const int parent : nodes[std::stoi(commit)].parents) {
    names.push_back(std::to_string(parent));
  }
  return names;
}

std::vector<Commit> Graph::first_parent_line(const Commit& base, const Commit& tip) const {
  const auto hidden = ancestors(std::stoi(base));
  std::vector<Commit> line;
  for (int commit = std::stoi(tip); commit >= 0 && !hidden[commit];) {
    line.push_back(std::to_string(commit));
    commit = nodes[commit].parents.empty() ? -1 : nodes[commit].parents.front();
  }
  std::ranges::reverse(line);
  return line;
}

std::optional<Commit> Graph::merge_base(const Commit& one, const Commit& other) const {
  const auto of_one = ancestors(std::stoi(one));
  const auto of_other = ancestors(std::stoi(other));
  for (auto commit = nodes.size(); commit-- > 0;) {
    if (of_one[commit] && of_other[commit]) {
      return std::to_string(commit);
    }
  }
  return std::nullopt;
}

CommitFacts Graph::facts(const Commit& commit) const { return nodes[std::stoi(commit)].facts; }

std::vector<Commit> Graph::reverts(const Commit& commit) const { return nodes[std::stoi(commit)].reverts; }

std::vector<double> Graph::hints(const std::string& /*metric*/, const std::vector<Commit>& commits) const {
  std::vector<double> weights;
  for (const int commit : numbers(commits)) {
    weights.push_back(nodes[commit].hint);
  }
  return weights;
}

stats::Comparison compare(const stats::Request& request, const Machine& machine) {
  stats::PairedTest test(request);
  while (const auto turn = test.next()) {
    const auto& side = *turn == stats::Turn::base ? request.base : request.head;
    test.record(machine.run(std::stoi(side.commit), std::stoi(side.plan_commit)));
  }
  return test.result();
}

Ending bisect(const Graph& graph, int good, int bad, const Machine& machine, const Options& options) {
  Bisection bisection(graph, std::to_string(good), std::to_string(bad), options);
  Pool pool;
  Ending ending;
  for (auto next = bisection.next(); static_cast<int>(ending.keys.size()) < machine.most_comparisons;
       next = bisection.next()) {
    if (auto* verdict = std::get_if<Verdict>(&next)) {
      ending.verdict = std::move(*verdict);
      return ending;
    }
    pool.kept = std::get<Work>(next).keep;
    for (const auto& request : std::get<Work>(next).comparisons) {
      answer(request, machine, pool, bisection, ending);
    }
  }
  ending.verdict = bisection.verdict_so_far();
  return ending;
}

std::vector<int> numbers(const std::vector<Commit>& commits) {
  std::vector<int> numbers(commits.size());
  std::ranges::transform(commits, numbers.begin(), [](const Commit& commit) { return std::stoi(commit); });
  return numbers;
}

std::vector<int> culprits_of(const Verdict& verdict) {
  std::vector<int> culprits(verdict.culprits.size());
  std::ranges::transform(verdict.culprits, culprits.begin(),
                         [](const Culprit& culprit) { return std::stoi(culprit.commit); });
  return culprits;
}

probes::Metric time_of(double nanoseconds) { return {nanoseconds, probes::unit::nanoseconds, probes::Better::lower}; }

}  // namespace cubisect::search::fake
