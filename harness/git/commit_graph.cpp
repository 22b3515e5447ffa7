#include "harness/git/commit_graph.hpp"

#include <algorithm>
#include <string_view>

namespace cubisect::git {

void CommitGraph::add(const std::vector<GraphNode>& nodes) {
  std::unordered_map<std::string_view, const GraphNode*> waiting(nodes.size());
  for (const GraphNode& node : nodes) {
    if (!contains(node.commit)) {
      waiting.emplace(node.commit, &node);
    }
  }
  if (index_.empty()) {
    index_.reserve(nodes.size());
  }
  // Depth first, with a stack of our own: a history is deeper than the call stack.
  struct Visit {
    const GraphNode* node;
    std::size_t next_parent;
  };
  std::vector<Visit> stack;
  const auto visit = [&](const std::string& commit) {
    if (const auto taken = waiting.extract(commit)) {
      stack.push_back({taken.mapped(), 0});
    }
  };
  for (const GraphNode& start : nodes) {
    visit(start.commit);
    while (!stack.empty()) {
      Visit& top = stack.back();
      if (top.next_parent < top.node->parents.size()) {
        visit(top.node->parents[top.next_parent++]);
      } else {
        append(*top.node);
        stack.pop_back();
      }
    }
  }
}

void CommitGraph::append(const GraphNode& node) {
  std::vector<Index>& parents = parents_.emplace_back();
  for (const std::string& parent : node.parents) {
    if (const auto found = index_.find(parent); found != index_.end()) {
      parents.push_back(found->second);
    }
  }
  index_.emplace(node.commit, static_cast<Index>(commits_.size()));
  commits_.push_back(node.commit);
}

std::vector<std::string> CommitGraph::parents(const std::string& commit) const {
  std::vector<std::string> result;
  for (const Index parent : parents_[index_.at(commit)]) {
    result.push_back(commits_[parent]);
  }
  return result;
}

bool CommitGraph::is_ancestor(const std::string& ancestor, const std::string& descendant) const {
  const Index from = index_.at(ancestor);
  const Index to = index_.at(descendant);
  if (to <= from) {
    return to == from;
  }
  std::vector<bool>& descends = descendants_[from];
  if (descends.empty()) {
    descends.resize(from);
    descends.push_back(true);
  }
  while (descends.size() <= to) {
    descends.push_back(std::ranges::any_of(parents_[descends.size()], [&](Index i) -> bool { return descends[i]; }));
  }
  return descends[to];
}

std::vector<bool> CommitGraph::ancestors(const std::optional<std::string>& commit) const {
  std::vector<bool> reached(size());
  if (!commit) {
    return reached;
  }
  const Index start = index_.at(*commit);
  reached[start] = true;
  for (Index i = start; i > 0; --i) {
    if (!reached[i]) {
      continue;
    }
    for (const Index parent : parents_[i]) {
      reached[parent] = true;
    }
  }
  return reached;
}

std::vector<std::string> CommitGraph::first_parent_line(const std::optional<std::string>& base,
                                                        const std::string& tip) const {
  const std::vector<bool> hidden = ancestors(base);
  std::vector<std::string> line;
  for (Index i = index_.at(tip); !hidden[i]; i = parents_[i].front()) {
    line.push_back(commits_[i]);
    if (parents_[i].empty()) {
      break;
    }
  }
  std::ranges::reverse(line);
  return line;
}

std::vector<std::string> CommitGraph::all_commits(const std::optional<std::string>& base,
                                                  const std::string& tip) const {
  const std::vector<bool> hidden = ancestors(base);
  const std::vector<bool> reached = ancestors(tip);
  std::vector<std::string> result;
  for (Index i = 0; i < size(); ++i) {
    if (reached[i] && !hidden[i]) {
      result.push_back(commits_[i]);
    }
  }
  return result;
}

std::optional<std::string> CommitGraph::merge_base(const std::string& one, const std::string& other) const {
  const std::vector<bool> of_one = ancestors(one);
  const std::vector<bool> of_other = ancestors(other);
  for (std::size_t i = size(); i-- > 0;) {
    if (of_one[i] && of_other[i]) {
      return commits_[i];
    }
  }
  return std::nullopt;
}

}  // namespace cubisect::git
