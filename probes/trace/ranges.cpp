#include "probes/trace/ranges.hpp"

#include <algorithm>
#include <optional>

#include "probes/metric_path.hpp"

namespace cubisect::probes {

/// Follows which ranges are open on each thread.
class Ranges::Walk {
 public:
  Walk(Ranges& ranges, const std::string& for_all_threads, TimelineWriter* timeline)
      : ranges_(ranges), for_all_threads_(for_all_threads), timeline_(timeline) {}

  void advance(std::size_t process, std::uint64_t time) {
    if (const SharedRange& shared = shared_[process]; shared.open > 0) {
      ranges_.stretches_[shared.stretch - 1].end = time;
    }
  }

  [[nodiscard]] bool is_open() const {
    return std::ranges::any_of(shared_, [](const auto& entry) { return entry.second.open > 0; });
  }

  void add_marker(std::size_t process, const NamedMarker& named) {
    const wire::Marker& marker = named.marker;
    if (marker.opens != 0) {
      open_[{process, marker.id}] = named;
      Thread& thread = threads_[{process, marker.thread}];
      thread.names.insert(named.name);
      count_shared(process, named.name, 1, marker.time);
      thread.scope.reset();
    } else if (const auto opening = open_.extract({process, marker.id})) {
      close(process, opening.mapped(), marker.time);
    }
  }

  void add_call(std::size_t process, const wire::Call& call) {
    Thread& thread = threads_[{process, call.thread}];
    const bool in_shared = shared_[process].open > 0;
    if (thread.names.empty() && !in_shared) {
      return;
    }
    if (!thread.scope) {
      std::set names(thread.names.begin(), thread.names.end());
      if (in_shared) {
        names.insert(&for_all_threads_);
      }
      thread.scope = number_of(names);
    }
    ranges_.calls_[process].push_back({call.correlation, *thread.scope, latest_stretch()});
  }

 private:
  struct Thread {
    std::multiset<const std::string*> names;
    std::optional<std::uint32_t> scope;  ///< Of those names, once a call has needed it.
  };
  /// The range for all threads, in one process.
  struct SharedRange {
    int open = 0;
    std::uint32_t stretch = 0;
  };
  using Key = std::pair<std::size_t, std::uint32_t>;

  void close(std::size_t process, const NamedMarker& opening, std::uint64_t time) {
    Thread& thread = threads_[{process, opening.marker.thread}];
    thread.names.extract(opening.name);
    count_shared(process, opening.name, -1, time);
    thread.scope.reset();
    HostTotals& totals = ranges_.host_totals_[*opening.name];
    ++totals.count;
    totals.time_ns += time - opening.marker.time;
    if (timeline_ != nullptr) {
      timeline_->add({process, TimelineWriter::host, opening.marker.thread}, *opening.name, opening.marker.time, time);
    }
  }

  [[nodiscard]] std::uint32_t latest_stretch() const { return static_cast<std::uint32_t>(ranges_.stretches_.size()); }

  void count_shared(std::size_t process, const std::string* name, int step, std::uint64_t time) {
    if (!name->empty() && *name == for_all_threads_) {
      SharedRange& shared = shared_[process];
      if (shared.open == 0) {
        ranges_.stretches_.push_back({time, time});
        shared.stretch = latest_stretch();
      }
      shared.open += step;
      for (auto& [key, thread] : threads_) {
        thread.scope.reset();
      }
    }
  }

  std::uint32_t number_of(const std::set<const std::string*>& names) {
    const auto [known, is_new] = scopes_.try_emplace(names, ranges_.scopes_.size());
    if (is_new) {
      Scope& scope = ranges_.scopes_.emplace_back();
      for (const std::string* name : names) {
        scope.names.insert(*name);
      }
    }
    return known->second;
  }

  Ranges& ranges_;
  const std::string& for_all_threads_;
  std::map<std::size_t, SharedRange> shared_;
  TimelineWriter* timeline_;
  std::map<Key, NamedMarker> open_;  ///< By the range's id.
  std::map<Key, Thread> threads_;
  std::map<std::set<const std::string*>, std::uint32_t> scopes_;
};

Ranges::Ranges(std::span<const TraceFile> files, const std::string& for_all_threads, TimelineWriter* timeline)
    : calls_(files.size()) {
  Walk walk(*this, for_all_threads, timeline);
  walk_in_time_order(files, [&](const TimedRecord& timed) {
    walk.advance(timed.process, timed.time);
    if (const auto* marker = std::get_if<NamedMarker>(&timed.record)) {
      walk.add_marker(timed.process, *marker);
    } else if (const auto* call = std::get_if<wire::Call>(&timed.record)) {
      walk.add_call(timed.process, *call);
    }
  });
  stays_open_ = walk.is_open();
  for (auto& calls : calls_) {
    std::ranges::sort(calls, {}, &ScopedCall::correlation);
  }
}

Ranges::ScopedCall Ranges::call_of(std::size_t process, std::uint32_t correlation) const {
  const auto& calls = calls_[process];
  const auto call = std::ranges::lower_bound(calls, correlation, {}, &ScopedCall::correlation);
  return call != calls.end() && call->correlation == correlation ? *call : ScopedCall{};
}

Ranges::Scope& Ranges::scope_of(std::size_t process, std::uint32_t correlation) {
  return scopes_[call_of(process, correlation).scope];
}

std::uint32_t Ranges::stretch_of(std::size_t process, std::uint32_t correlation) const {
  return call_of(process, correlation).stretch;
}

void Ranges::write(Metrics& metrics) const {
  const auto add = [&](const std::string& name, const char* leaf, std::uint64_t amount, const char* unit) {
    const Metric zero{0, unit, std::string_view(unit) == unit::nanoseconds ? Better::lower : Better::neither};
    const std::string path = "range/" + encode_segment(name.empty() ? "unnamed" : name) + "/" + leaf;
    metrics.try_emplace(path, zero).first->second.value += static_cast<double>(amount);
  };
  for (const auto& [name, totals] : host_totals_) {
    add(name, "count", totals.count, unit::count);
    add(name, "host_time", totals.time_ns, unit::nanoseconds);
    add(name, "time", 0, unit::nanoseconds);
    add(name, "launches", 0, unit::count);
  }
  for (const Scope& scope : scopes_) {
    for (const std::string& name : scope.names) {
      add(name, "time", scope.kernel_time_ns, unit::nanoseconds);
      add(name, "launches", scope.launches, unit::count);
    }
  }
}

}  // namespace cubisect::probes
