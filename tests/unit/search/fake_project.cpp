#include "tests/unit/search/fake_project.hpp"

#include <algorithm>

#include "harness/search/judge.hpp"
#include "harness/stats/paired_test.hpp"

namespace cubisect::search::fake {
namespace {

/// Like the workspace's, it evicts the least recently used of the builds that nobody asked it to keep, or else of all.
class Pool {
 public:
  /// Whether the side had to be built.
  bool use(const Side& side) {
    const bool missing = std::erase(slots_, side) == 0;
    if (slots_.size() == size) {
      // The last is the other side of the comparison.
      const auto spare = std::find_if(slots_.begin(), slots_.end() - 1,
                                      [&](const Side& held) { return std::ranges::count(kept, held) == 0; });
      slots_.erase(spare != slots_.end() - 1 ? spare : slots_.begin());
    }
    slots_.push_back(side);
    return missing;
  }

  std::vector<Side> kept;

 private:
  static constexpr std::size_t size = 6;
  std::vector<Side> slots_;
};

Comparison answer(const Request& request, const Machine& machine, Pool& pool, Ending& ending) {
  ending.keys.push_back(request.key());
  Comparison result{.request = request};
  for (const Turn turn : {Turn::base, Turn::head}) {
    const Side& side = result.side(turn);
    const int commit = std::stoi(side.commit);
    ending.builds += pool.use(side) ? 1 : 0;
    if (machine.fails(commit, std::stoi(side.plan_commit))) {
      return {.request = request,
              .failure = Failure{.stage = "run", .message = machine.way_of_failing(commit), .side = turn}};
    }
  }
  const auto observed = [&](const Side& side) { return machine.observed(std::stoi(side.commit)); };
  if (same_workload(observed(request.base), observed(request.head))) {
    result = compare(request, machine);
  }
  result.base = observed(request.base);
  result.head = observed(request.head);
  judge(result, {}, {});
  ending.runs += result.runs;
  return result;
}

Inspection inspect(const std::vector<int>& commits, const Machine& machine, Ending& ending) {
  if (!machine.code) {
    return {};
  }
  std::vector<std::string> inputs(commits.size());
  std::ranges::transform(commits, inputs.begin(), machine.inputs);
  CodeSearch search(inputs);
  for (std::vector<std::size_t> round{0, commits.size() - 1}; !round.empty();
       round = search.next(machine.compile_costs)) {
    for (const std::size_t n : round) {
      search.record(n, machine.code(commits[n]));
      ++ending.compiles;
    }
  }
  return search.result();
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

std::vector<Hash> Graph::parents(const Hash& commit) const {
  std::vector<Hash> names;
  for (const int parent : nodes[std::stoi(commit)].parents) {
    names.push_back(std::to_string(parent));
  }
  return names;
}

std::vector<Hash> Graph::first_parent_line(const Hash& base, const Hash& tip) const {
  const auto hidden = ancestors(std::stoi(base));
  std::vector<Hash> line;
  for (int commit = std::stoi(tip); commit >= 0 && !hidden[commit];) {
    line.push_back(std::to_string(commit));
    commit = nodes[commit].parents.empty() ? -1 : nodes[commit].parents.front();
  }
  std::ranges::reverse(line);
  return line;
}

std::optional<Hash> Graph::merge_base(const Hash& one, const Hash& other) const {
  const auto of_one = ancestors(std::stoi(one));
  const auto of_other = ancestors(std::stoi(other));
  for (auto commit = nodes.size(); commit-- > 0;) {
    if (of_one[commit] && of_other[commit]) {
      return std::to_string(commit);
    }
  }
  return std::nullopt;
}

CommitKeys Graph::facts(const Hash& commit) const { return nodes[std::stoi(commit)].facts; }

std::vector<Hash> Graph::reverts(const Hash& commit) const { return nodes[std::stoi(commit)].reverts; }

std::vector<double> Graph::hints(const std::string& /*metric*/, const std::vector<Hash>& commits) const {
  std::vector<double> weights;
  for (const int commit : numbers(commits)) {
    weights.push_back(nodes[commit].hint);
  }
  return weights;
}

Comparison compare(const Request& request, const Machine& machine) {
  stats::PairedTest test(request);
  while (const auto turn = test.next()) {
    const auto& side = *turn == Turn::base ? request.base : request.head;
    test.record(machine.run(std::stoi(side.commit), std::stoi(side.plan_commit)));
  }
  return test.result();
}

Ending bisect(const Graph& graph, int good, int bad, const Machine& machine, const SearchOptions& options) {
  Bisection bisection(graph, std::to_string(good), std::to_string(bad), options);
  Pool pool;
  Ending ending;
  for (auto work = bisection.next(); work && std::ssize(ending.keys) < machine.most_comparisons;
       work = bisection.next()) {
    if (const auto* wanted = std::get_if<Inspect>(&*work)) {
      bisection.record(*work, inspect(numbers(wanted->commits), machine, ending));
      continue;
    }
    pool.kept = std::get<Compare>(*work).keep;
    bisection.record(*work, answer(std::get<Compare>(*work).request, machine, pool, ending));
  }
  ending.result = bisection.result();
  return ending;
}

std::vector<int> numbers(const std::vector<Hash>& commits) {
  std::vector<int> numbers(commits.size());
  std::ranges::transform(commits, numbers.begin(), [](const Hash& commit) { return std::stoi(commit); });
  return numbers;
}

std::vector<int> culprits_of(const SearchResult& result) {
  std::vector<int> culprits(result.culprits.size());
  std::ranges::transform(result.culprits, culprits.begin(),
                         [](const Culprit& culprit) { return std::stoi(culprit.commit); });
  return culprits;
}

probes::Metric time_of(double nanoseconds) { return {nanoseconds, probes::unit::nanoseconds, probes::Better::lower}; }

}  // namespace cubisect::search::fake
