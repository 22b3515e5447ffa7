#include "probes/trace/host_accounts.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "probes/trace/idle_gaps.hpp"

namespace cubisect::probes {
namespace {

class HostCosts {
 public:
  HostCost& of(HostActivity activity, const std::string& name, bool in_span) {
    return costs_.try_emplace({activity, name, in_span}, HostCost{activity, name, in_span}).first->second;
  }

  void add_idle(HostActivity activity, const std::string& name, const IdleGap& gap, double ns) {
    HostCost& cost = of(activity, name, gap.in_span);
    cost.idle_ns += ns;
    cost.places[gap.place] += ns;
  }

  [[nodiscard]] std::vector<HostCost> list() && {
    std::vector<HostCost> list;
    list.reserve(costs_.size());
    for (auto& [key, cost] : costs_) {
      list.push_back(std::move(cost));
    }
    return list;
  }

 private:
  std::map<std::tuple<HostActivity, std::string, bool>, HostCost> costs_;
};

/// A process keeps its id across `exec`, and then has several files.
struct SampledProcess {
  std::vector<const StackFile*> files;
  TimeInterval life;
};

/// Books the time of one process.
class ProcessAccounts {
 public:
  ProcessAccounts(const HostTimeline& timeline, HostCosts& costs) : timeline_(timeline), costs_(costs) {
    for (const wire::Copy& copy : timeline.copies) {
      HostCost& cost = tally(HostActivity::copy, direction_name(copy.direction), {copy.start, copy.end});
      copies_.add({copy.start, copy.end}, &cost);
    }
    for (const auto& [span, name] : timeline.host_spans) {
      add_span(span, name);
    }
    for (const IdleGap& gap : timeline.gaps) {
      add_gap(gap);
    }
  }

  void add_sample(const stacks::StackSample& sample, const Charge& charge, bool is_own_process) {
    // A signal that came late found the thread in a system call, where it had been since it fell due.
    constexpr std::uint64_t late_ns = 200'000;
    const TimeInterval time{sample.taken - sample.due > late_ns ? sample.due : sample.taken - 1, sample.taken};
    const double density = time.ns() > 0 ? static_cast<double>(sample.weight) / time.ns() : 0;
    const auto note_caller = [&](TimeInterval piece, HostCost* call) {
      if (call != nullptr && !charge.function.empty()) {
        call->partners[charge.function] += density * piece.ns();
      }
    };
    const std::uint32_t thread = is_own_process ? sample.thread : 0;
    for (const TimeInterval outside_cuda : spans_[{wire::HostWork::call, thread}].split(time, note_caller)) {
      own_code_[thread].split(outside_cuda, [&](TimeInterval piece, const IdleGap* gap) {
        sampled_.push_back({charge.function, gap, density * piece.ns()});
      });
      if (!charge.function.empty()) {
        add_outside_cuda(outside_cuda, density, thread, sample.blocked != 0, charge);
      }
    }
  }

  /// How long the program's own code held the card up is known exactly. The samples only share that time out.
  void share_out_own_code() {
    std::array<double, 2> sampled_ns{};
    for (const SampledPiece& piece : sampled_) {
      sampled_ns.at(piece.gap->in_span) += piece.ns;
    }
    // Where half the samples are missing, as in a thread that blocks all signals, the rest cannot speak for them.
    const auto are_enough = [&](bool in_span) { return 2 * sampled_ns.at(in_span) > own_code_ns_.at(in_span); };
    for (const auto& [function, gap, ns] : sampled_) {
      if (!function.empty()) {
        const double scale = are_enough(gap->in_span) ? own_code_ns_.at(gap->in_span) / sampled_ns.at(gap->in_span) : 1;
        costs_.add_idle(HostActivity::function, function, *gap, scale * ns);
      }
    }
    for (const auto& [gap, ns] : own_code_by_gap_) {
      if (!are_enough(gap->in_span)) {
        const double missing = ns * (1 - (sampled_ns.at(gap->in_span) / own_code_ns_.at(gap->in_span)));
        costs_.add_idle(HostActivity::function, "", *gap, missing);
        costs_.of(HostActivity::function, "", gap->in_span).total_ns += missing;
      }
    }
  }

 private:
  struct SampledPiece {
    std::string function;
    const IdleGap* gap;
    double ns;
  };

  HostCost& tally(HostActivity activity, const std::string& name, TimeInterval time) {
    HostCost& cost = costs_.of(activity, name, timeline_.span.covers(time.start));
    cost.count += 1;
    cost.total_ns += time.ns();
    return cost;
  }

  void add_span(const wire::HostSpan& span, const std::string& name) {
    const HostActivity activity = span.work == wire::HostWork::call             ? HostActivity::call
                                  : span.work == wire::HostWork::module_loading ? HostActivity::module_loading
                                                                                : HostActivity::compilation;
    Intervals<HostCost*>& like_it = spans_[{span.work, span.thread}];
    // The driver's calls inside one of the runtime are part of that.
    if (span.start < span.end && !like_it.covers(span.end - 1)) {
      const TimeInterval time{span.start, span.end};
      like_it.add(time, span.work == wire::HostWork::tracing ? nullptr : &tally(activity, name, time));
    }
  }

  void add_gap(const IdleGap& gap) {
    gaps_.add(gap.time, &gap);
    launching_threads_.insert(gap.thread);
    const auto book = [&](TimeInterval piece, const HostCost* cost) {
      if (cost != nullptr) {
        costs_.add_idle(cost->activity, cost->name, gap, piece.ns());
      }
    };
    std::vector<TimeInterval> left;
    for (const TimeInterval piece : copies_.split(gap.time, book)) {
      if (const double ns = TimeInterval{std::max(piece.start, gap.launched), piece.end}.ns(); ns > 0) {
        costs_.add_idle(HostActivity::queue, "", gap, ns);
        costs_.of(HostActivity::queue, "", gap.in_span).total_ns += ns;
      }
      left.push_back({piece.start, std::min(piece.end, gap.launched)});
    }
    using enum wire::HostWork;
    for (const wire::HostWork work : {tracing, compilation, module_loading, call}) {
      for (const std::uint32_t thread : {gap.thread, 0U}) {
        for (const TimeInterval piece : std::exchange(left, {})) {
          std::ranges::copy(spans_[{work, thread}].split(piece, book), std::back_inserter(left));
        }
      }
    }
    for (const TimeInterval piece : left) {
      own_code_[gap.thread].add(piece, &gap);
      own_code_ns_.at(gap.in_span) += piece.ns();
      own_code_by_gap_.emplace_back(&gap, piece.ns());
    }
  }

  void add_outside_cuda(TimeInterval time, double density, std::uint32_t thread, bool is_blocked,
                        const Charge& charge) {
    const auto add_total = [&](HostActivity activity) {
      const auto add = [&](TimeInterval piece, bool in_span) {
        HostCost& cost = costs_.of(activity, charge.function, in_span);
        cost.total_ns += density * piece.ns();
        cost.partners[charge.callee] += density * piece.ns();
      };
      for (const TimeInterval piece : timeline_.span.split(time, add)) {
        add(piece, false);
      }
    };
    // Another thread or process may have a function of the same name, such as `main`.
    if (launching_threads_.contains(thread)) {
      add_total(HostActivity::function);
    }
    if (!is_blocked) {
      add_total(HostActivity::other_thread);
      gaps_.split(time, [&](TimeInterval piece, const IdleGap* gap) {
        if (gap->thread != thread) {
          costs_.add_idle(HostActivity::other_thread, charge.function, *gap, density * piece.ns());
        }
      });
    }
  }

  const HostTimeline& timeline_;
  HostCosts& costs_;
  Intervals<HostCost*> copies_;
  std::map<std::pair<wire::HostWork, std::uint32_t>, Intervals<HostCost*>> spans_;  ///< By thread. Tracing has no cost.
  Intervals<const IdleGap*> gaps_;
  std::set<std::uint32_t> launching_threads_;
  std::map<std::uint32_t, Intervals<const IdleGap*>> own_code_;  ///< By thread: what is left of its gaps.
  std::vector<std::pair<const IdleGap*, double>> own_code_by_gap_;
  std::array<double, 2> own_code_ns_{};  ///< Outside the span, and in it.
  std::vector<SampledPiece> sampled_;
};

using ProcessKey = std::pair<std::uint32_t, std::int32_t>;  ///< Ids repeat across nodes, but not with one rank.

std::map<ProcessKey, SampledProcess> by_process(std::span<const StackFile> files) {
  std::map<ProcessKey, SampledProcess> processes;
  for (const StackFile& file : files) {
    SampledProcess& process = processes[{file.process.pid, file.process.rank}];
    process.life.start =
        process.files.empty() ? file.process.started : std::min(process.life.start, file.process.started);
    process.files.push_back(&file);
    for (const StackFile::Stack& stack : file.stacks) {
      process.life.end = std::max(process.life.end, stack.sample.taken);
    }
  }
  return processes;
}

/// Of a run without kernels: not the shell that waits for the program, nor the `tee` behind it. That lives just as
/// long, so chance must not choose between the two.
ProcessKey busiest_process(const std::map<ProcessKey, SampledProcess>& processes, const ChargeStack& charge) {
  constexpr double weight_of_foreign_life = 0.5;
  constexpr double nearly = 0.8;
  std::map<std::uint32_t, double> children_ns;
  for (const auto& [key, process] : processes) {
    children_ns[process.files.front()->process.parent] += process.life.ns();
  }
  std::map<ProcessKey, double> busy_ns;
  double most_ns = 0;
  for (const auto& [key, process] : processes) {
    double& ns = busy_ns[key];
    bool is_own = false;
    for (const StackFile* file : process.files) {
      for (const StackFile::Stack& stack : file->stacks) {
        ns += stack.sample.blocked == 0 ? static_cast<double>(stack.sample.weight) : 0;
        is_own = is_own || charge(*file, stack).is_own;
      }
    }
    ns += (is_own ? 1 : weight_of_foreign_life) * std::max(0.0, process.life.ns() - children_ns[key.first]);
    most_ns = std::max(most_ns, ns);
  }
  // A shell starts a pipeline from its left end.
  return std::ranges::find_if(busy_ns, [&](const auto& entry) { return entry.second >= nearly * most_ns; })->first;
}

}  // namespace

HostTime account_host_time(std::span<const TraceFile> traces, std::span<const StackFile> stack_files,
                           const TraceOptions& options, const ChargeStack& charge) {
  std::map<ProcessKey, SampledProcess> processes = by_process(stack_files);
  std::multimap<ProcessKey, const TraceFile*> leaders;
  for (const TraceFile& trace : traces) {
    if (!trace.shapes.empty()) {
      leaders.emplace(ProcessKey{trace.start.pid, trace.start.rank}, &trace);
    }
  }
  HostTime time{.kernel_processes = static_cast<int>(leaders.size())};
  if (leaders.empty() && !processes.empty()) {
    leaders.emplace(busiest_process(processes, charge), nullptr);
  }
  HostCosts costs;
  for (bool is_first = true; const auto& [leader, trace] : leaders) {
    const TimeInterval life = processes[leader].life;
    HostTimeline timeline;
    if (trace != nullptr) {
      timeline = read_host_timeline(*trace, options, life);
    } else {
      timeline.gaps = {{.time = life, .in_span = true, .thread = leader.first, .launched = life.end}};
      timeline.span.add(life, true);
    }
    ProcessAccounts accounts(timeline, costs);
    for (const auto& [key, process] : processes) {
      // Those that launch nothing count as further threads of the first that does.
      if (key != leader && (!is_first || leaders.contains(key))) {
        continue;
      }
      for (const StackFile* file : process.files) {
        for (const auto& stack :
             file->process.lost_signal == 0 ? std::span(file->stacks) : std::span<const StackFile::Stack>()) {
          accounts.add_sample(stack.sample, charge(*file, stack), key == leader);
        }
      }
    }
    accounts.share_out_own_code();
    is_first = false;
  }
  time.costs = std::move(costs).list();
  return time;
}

}  // namespace cubisect::probes
