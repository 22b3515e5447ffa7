#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/search/result.hpp"

namespace cubisect::search {

/// Reads NAME=A,B,C. Throws for a list that cannot be searched.
[[nodiscard]] ValueList parse_values(const std::string& text);

/// A list of values as a history, in which each is the parent of the next.
class ValueAncestry : public Ancestry {
 public:
  ValueAncestry(std::vector<std::string> values, std::function<CommitKeys(const std::string&)> facts)
      : values_(std::move(values)), facts_(std::move(facts)) {}

  [[nodiscard]] std::vector<Hash> parents(const Hash& value) const override;
  [[nodiscard]] std::vector<Hash> first_parent_line(const Hash& base, const Hash& tip) const override;
  [[nodiscard]] std::optional<Hash> merge_base(const Hash& one, const Hash& other) const override;
  [[nodiscard]] CommitKeys facts(const Hash& value) const override { return facts_(value); }
  [[nodiscard]] std::vector<Hash> reverts(const Hash& /*value*/) const override { return {}; }
  [[nodiscard]] bool is_inverse(const Hash& /*later*/, const Hash& /*earlier*/) const override { return false; }
  [[nodiscard]] std::vector<double> hints(const std::string& /*metric*/,
                                          const std::vector<Hash>& /*values*/) const override {
    return {};
  }

 private:
  std::vector<std::string> values_;
  std::function<CommitKeys(const std::string&)> facts_;
};

/// A finding for each step, with the commit, time and criteria of `like`. Their series are left to the caller.
[[nodiscard]] std::vector<Finding> value_findings(const ValueList& list, const SearchResult& result,
                                                  const Finding& like);

}  // namespace cubisect::search
