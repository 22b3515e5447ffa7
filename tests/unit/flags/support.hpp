#pragma once

#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "flags/plan.hpp"
#include "harness/git/commit_graph.hpp"

namespace cubisect::flags::testing {

using Texts = std::map<std::string, std::string>;

inline std::optional<std::string> read_file(const std::filesystem::path& path) {
  std::ifstream file(path);
  return file ? std::optional(std::string(std::istreambuf_iterator<char>(file), {})) : std::nullopt;
}

/// Loads `text` as /project/cubisect.json, beside `neighbours` and with the shipped presets.
inline Recipe load(const std::string& text, const Texts& neighbours = {}) {
  const auto read = [&](const std::filesystem::path& path) {
    const auto found = neighbours.find(path.lexically_relative("/project"));
    return found == neighbours.end() ? read_file(path) : found->second;
  };
  return load_recipe(text, "/project/cubisect.json",
                     {read, CUBISECT_FLAGS_DIR "/presets", {"traccc", "traccc-acts"}, {"traccc", "gbench"}});
}

class GraphFacts : public CommitFacts {
 public:
  GraphFacts(const git::CommitGraph& graph, std::string commit, Texts files = {})
      : graph_(graph), commit_(std::move(commit)), files_(std::move(files)) {}

  [[nodiscard]] bool is(const std::string& revision) const override { return revision == commit_; }
  [[nodiscard]] bool descends_from(const std::string& revision) const override {
    return graph_.is_ancestor(revision, commit_);
  }
  [[nodiscard]] bool file_exists(const std::string& path) const override { return files_.contains(path); }
  [[nodiscard]] std::optional<std::string> file_text(const std::string& path) const override {
    return file_exists(path) ? std::optional(files_.at(path)) : std::nullopt;
  }

 private:
  const git::CommitGraph& graph_;
  std::string commit_;
  Texts files_;
};

/// A row of traccc/history.tsv in the public sample data.
struct TracccCommit {
  git::CommitGraph::GraphNode node;
  std::string deterministic;
  std::string boolean_flags;
  std::string bfield;
};

/// Empty where CUBISECT_SHARED_DATA does not name the sample data.
inline std::vector<TracccCommit> traccc_history() {
  const char* folder = std::getenv("CUBISECT_SHARED_DATA");
  std::ifstream file(std::string(folder == nullptr ? "" : folder) + "/traccc/history.tsv");
  std::vector<TracccCommit> history;
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    TracccCommit& row = history.emplace_back();
    std::istringstream cells(line);
    std::string parents;
    for (std::string* cell : {&row.node.commit, &parents, &row.deterministic, &row.boolean_flags, &row.bfield}) {
      std::getline(cells, *cell, '\t');
    }
    std::istringstream words(parents);
    row.node.parents.assign(std::istream_iterator<std::string>(words), {});
  }
  return history;
}

}  // namespace cubisect::flags::testing
