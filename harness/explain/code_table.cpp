#include "harness/explain/code_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <tuple>

#include "harness/explain/class_changes.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::explain {
namespace {

struct ListedInstance {
  const ListedKernel* kernel;
  double time = 0;
};

/// Those that ran at this commit, the longest first, or else all.
std::vector<ListedInstance> instances_of(const ListedSide& side) {
  std::vector<ListedInstance> instances;
  for (const ListedKernel& kernel : side.listing.kernels) {
    const auto seen = std::ranges::find(side.seen, kernel.full_name, &probes::KernelInstance::full_name);
    instances.push_back({&kernel, seen == side.seen.end() ? 0 : static_cast<double>(seen->time_ns)});
  }
  std::ranges::stable_sort(instances, std::greater{}, &ListedInstance::time);
  if (instances.front().time > 0) {
    std::erase_if(instances, [](const ListedInstance& one) { return one.time == 0; });
  }
  return instances;
}

/// The same instance, or the same with other parameters, or else one that the head no longer has.
ListedInstance counterpart(const ListedKernel& kernel, const std::vector<ListedInstance>& base,
                           const std::vector<ListedInstance>& head) {
  return std::ranges::max(base, {}, [&](const ListedInstance& old) {
    const bool is_gone = std::ranges::none_of(
        head, [&](const ListedInstance& one) { return one.kernel->instance == old.kernel->instance; });
    return std::tuple(old.kernel->full_name == kernel.full_name, old.kernel->instance == kernel.instance, is_gone);
  });
}

struct ComparedInstance {
  ListedInstance base;
  ListedInstance head;
  std::vector<ClassChange> changes;
};

ComparedInstance instance_to_show(const ListedSide& base, const ListedSide& head, const std::vector<Hunk>& hunks,
                                  const std::string& metric) {
  const auto parts = probes::segments(metric);
  const std::string named = probes::is_exact(metric) && parts.size() == 4 ? probes::decode_segment(parts[2]) : "";
  const std::vector<ListedInstance> earlier = instances_of(base);
  const std::vector<ListedInstance> later = instances_of(head);
  std::vector<ComparedInstance> pairs;
  for (const ListedInstance& one : later) {
    const ListedInstance old = counterpart(*one.kernel, earlier, later);
    pairs.push_back({old, one, class_changes(*old.kernel, *one.kernel, hunks)});
  }
  return std::ranges::max(pairs, {}, [&](const ComparedInstance& pair) {
    return std::tuple(pair.head.kernel->instance == named, pair.head.time - pair.base.time,
                      pair.changes.empty() ? 0 : pair.changes.front().weight());
  });
}

/// A sentence, unless the listing is known to be of the code that was measured.
std::string doubt_about(const ListedKernel& kernel, const ListedSide& side, const char* which) {
  bool is_known = false;
  for (const probes::KernelInstance& seen : side.seen) {
    if (seen.full_name == kernel.full_name && seen.code_hash == kernel.code_hash) {
      return "";
    }
    is_known = is_known || (seen.full_name == kernel.full_name && !seen.code_hash.empty());
  }
  return is_known ? fmt::format(" Compiled again, the {} commit gave other code than was measured.", which)
                  : fmt::format(" That the {} commit's code is what was measured could not be checked.", which);
}

std::size_t length_of(const ListedKernel& kernel) {
  std::size_t length = 0;
  for (const Function& function : kernel.functions) {
    length += function.instructions.size();
  }
  return length;
}

/// Leaves out what is slight beside the first, and the few plain instructions that any edit shuffles.
void keep_what_matters(std::vector<ClassChange>& changes) {
  constexpr std::size_t most_classes = 6;
  constexpr int slight = 20;
  std::erase_if(changes, [](const ClassChange& change) {
    return change.kind.is_plain() && slight * std::abs(change.after - change.before) < change.before;
  });
  const int most = changes.empty() ? 0 : changes.front().weight();
  std::erase_if(changes, [&](const ClassChange& change) { return slight * change.weight() < most; });
  changes.resize(std::min(changes.size(), most_classes));
}

void add_rows(const ClassChange& change, std::size_t most_lines, ReasonTable& table) {
  const auto add = [&](const SourceLine& line, int share) {
    table.rows.push_back({change.kind.name, static_cast<double>(change.before), static_cast<double>(change.after),
                          static_cast<double>(share), line.file,
                          line.line > 0 ? ReasonValue(static_cast<double>(line.line)) : ""});
  };
  for (std::size_t n = 0; n < std::min(change.shares.size(), most_lines); ++n) {
    if (const auto& [line, share] = change.shares[n]; 5 * std::abs(share) >= std::abs(change.shares.front().second)) {
      add(line, share);
    }
  }
}

}  // namespace

ReasonTable code_table(const ListedSide& base, const ListedSide& head, const std::vector<Hunk>& hunks,
                       const std::string& metric) {
  if (base.listing.kernels.empty() || head.listing.kernels.empty()) {
    return {};
  }
  ComparedInstance pair = instance_to_show(base, head, hunks, metric);
  const ListedKernel& before = *pair.base.kernel;
  const ListedKernel& after = *pair.head.kernel;
  keep_what_matters(pair.changes);

  ReasonTable table{.columns = {{"instructions"},
                                {"before", probes::unit::count},
                                {"after", probes::unit::count},
                                {"on_this_line", probes::unit::count},
                                {"file"},
                                {"line"}}};
  for (const ClassChange& change : pair.changes) {
    add_rows(change, table.rows.empty() ? 4 : 2, table);
  }
  const std::string name =
      fmt::format("For {}, {}{}", head.listing.architecture, after.instance,
                  before.instance == after.instance ? "" : ", in place of " + before.instance + ",");
  table.summary = before.code_hash == after.code_hash
                      ? name + " has the same machine code as before."
                      : fmt::format("{} went from {} to {} instructions{}.", name, length_of(before), length_of(after),
                                    table.rows.empty() ? ", with about as many of each class" : "");
  table.summary += doubt_about(before, base, "older") + doubt_about(after, head, "newer");
  return table;
}

}  // namespace cubisect::explain
