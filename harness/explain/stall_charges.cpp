#include "harness/explain/stall_charges.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <vector>

#include "harness/base/error.hpp"
#include "harness/explain/stall_flow.hpp"

namespace cubisect::explain {
namespace {

using StepNumbers = std::vector<std::size_t>;
using enum ControlFlow::OnTheWay;

constexpr int scoreboard_count = 6;
/// Routines call each other only a few deep, and recursion must end.
constexpr int max_call_depth = 4;

/// The scoreboard of `DEPBAR.LE SB0, 0x1`, which waits for all but the newest of its instructions.
unsigned partly_awaited(const Instruction& instruction) {
  const std::size_t at = instruction.text.find(" SB");
  const bool names_one = instruction.opcode().starts_with("DEPBAR") && at != std::string::npos;
  const int number = names_one ? instruction.text[at + 3] - '0' : -1;
  return number >= 0 && number < scoreboard_count ? 1U << number : 0;
}

bool is_division_routine(std::string_view symbol) {
  const std::size_t start = symbol.find("__cuda_sm");
  return start != std::string_view::npos && (symbol.find("_div_", start) != std::string_view::npos ||
                                             symbol.find("_rem_", start) != std::string_view::npos);
}

class Charger {
 public:
  explicit Charger(const ListedKernel& kernel) : kernel_(kernel), flow_(kernel) {
    for (const ControlFlow::FlowStep& step : flow_.steps()) {
      resources_.push_back(resource_of(*step.instruction));
    }
  }

  void add(const probes::SampledFunction& function) {
    for (const probes::PcSample& sample : function.samples) {
      const Instruction* instruction = kernel_.find(function.symbol, sample.offset);
      if (instruction == nullptr) {
        strays_ += static_cast<double>(sample.count);
      } else {
        found_[sample.stall][flow_.step_of(*instruction)] += static_cast<double>(sample.count);
      }
    }
  }

  Charges charge() && {
    estimate_executions();
    for (const auto& [stall, counts] : found_) {
      if (stall == "not_selected" || stall == "math_pipe_throttle") {
        charge_rivals(stall, counts);
        continue;
      }
      for (const auto& [step, count] : stall == "mio_throttle" ? fillers_of_the_queue(counts) : counts) {
        const StepNumbers causes = causes_of(stall, step);
        spread(causes.empty() ? StepNumbers{step} : causes, stall, count);
      }
    }
    // As on the padding after the last instruction.
    if (strays_ > 0) {
      charges_[{}][{Resource::fetch, "no_instructions"}] += strays_;
    }
    return std::move(charges_);
  }

 private:
  /// All instructions of a block run equally often, so their samples of issuing are pooled.
  void estimate_executions() {
    std::map<std::size_t, std::pair<double, double>> issues_and_size;
    for (const auto& [step, count] : found_["selected"]) {
      issues_and_size[flow_.steps()[step].block].first += count;
    }
    for (const ControlFlow::FlowStep& step : flow_.steps()) {
      issues_and_size[step.block].second += 1;
    }
    // A block that was never seen to issue may still be the only cause there is.
    constexpr double unseen = 1e-6;
    for (const ControlFlow::FlowStep& step : flow_.steps()) {
      const auto [issues, size] = issues_and_size[step.block];
      executions_.push_back(issues / size + unseen);
    }
  }

  [[nodiscard]] StepNumbers causes_of(const std::string& stall, std::size_t step) const {
    static const std::map<std::string_view, Resource> held_by{{"barrier", Resource::barrier},
                                                              {"membar", Resource::fence},
                                                              {"branch_resolving", Resource::branch},
                                                              {"sleeping", Resource::sleep},
                                                              {"gmma", Resource::tensor}};
    if (stall == "long_scoreboard" || stall == "short_scoreboard") {
      return awaited_by(step, stall == "long_scoreboard");
    }
    if (stall == "drain") {
      return flow_.walk_back(step, [](const Instruction& one) {
        const Resource resource = resource_of(one);
        return resource == Resource::global_store || resource == Resource::atomic ? take_and_stop : pass;
      });
    }
    // Such a warp has issued what holds it, and is found at the next instruction.
    if (const auto holder = held_by.find(stall); holder != held_by.end()) {
      return flow_.walk_back(
          step, [&](const Instruction& one) { return resource_of(one) == holder->second ? take_and_stop : pass; });
    }
    return {};
  }

  /// An instruction of unknown latency signals on a scoreboard, and a later one waits for that. This is exact where
  /// registers would mislead: the wait may stand on a branch, or on the use of another load that shares the scoreboard.
  [[nodiscard]] StepNumbers awaited_by(std::size_t step, bool is_long) const {
    unsigned awaited = instruction_at(step).awaits | partly_awaited(instruction_at(step));
    for (const std::size_t before : flow_.steps()[step].before) {
      awaited |= partly_awaited(instruction_at(before));
    }
    std::set<std::size_t> signallers;
    for (unsigned board = 1; board < 1U << scoreboard_count; board <<= 1U) {
      if ((awaited & board) != 0) {
        const StepNumbers found = flow_.walk_back(step, [&](const Instruction& one) {
          const bool is_settled = (one.awaits & board) != 0;
          if ((one.signals & board) != 0) {
            return is_settled ? take_and_stop : take;
          }
          return is_settled ? stop : pass;
        });
        signallers.insert(found.begin(), found.end());
      }
    }
    StepNumbers fitting;
    std::ranges::copy_if(signallers, std::back_inserter(fitting),
                         [&](std::size_t one) { return has_long_latency(resources_[one]) == is_long; });
    return fitting.empty() ? StepNumbers(signallers.begin(), signallers.end()) : fitting;
  }

  /// A warp that finds the scheduler or a math pipe taken waits for whatever other warps issue there.
  void charge_rivals(const std::string& stall, const std::map<std::size_t, double>& counts) {
    const auto pipe_of = [&](std::size_t step) {
      const Resource resource = resources_[step];
      if (stall == "not_selected") {
        return Resource::arithmetic;
      }
      return resource == Resource::fp64 || resource == Resource::tensor || resource == Resource::arithmetic
                 ? resource
                 : Resource::special;
    };
    std::map<Resource, std::pair<StepNumbers, double>> pipes;
    for (std::size_t step = 0; step < resources_.size(); ++step) {
      pipes[pipe_of(step)].first.push_back(step);
    }
    for (const auto& [step, count] : counts) {
      pipes[pipe_of(step)].second += count;
    }
    for (const auto& [pipe, users_and_count] : pipes) {
      spread(users_and_count.first, stall, users_and_count.second);
    }
  }

  /// Even reading threadIdx passes the queue of shared memory, shuffles and special functions. Where those are held up
  /// there themselves, they have filled it, and answer for all that wait.
  [[nodiscard]] std::map<std::size_t, double> fillers_of_the_queue(const std::map<std::size_t, double>& counts) const {
    constexpr double least_share = 0.2;
    std::map<std::size_t, double> fillers;
    double all = 0;
    double own = 0;
    for (const auto& [step, count] : counts) {
      all += count;
      if (const Resource used = resources_[step];
          used == Resource::shared || used == Resource::shuffle || used == Resource::special) {
        own += fillers[step] = count;
      }
    }
    for (auto& [step, count] : fillers) {
      count *= all / own;
    }
    return own >= least_share * all ? fillers : counts;
  }

  /// By how often each runs.
  template <typename Give>
  void share_out(const StepNumbers& steps, double count, const Give& give) const {
    double all = 0;
    for (const std::size_t step : steps) {
      all += executions_[step];
    }
    for (const std::size_t step : count > 0 ? steps : StepNumbers()) {
      give(step, count * executions_[step] / all);
    }
  }

  void spread(const StepNumbers& steps, const std::string& stall, double count) {
    share_out(steps, count, [&](std::size_t step, double part) {
      const Resource resource = stall == "no_instructions"                                  ? Resource::fetch
                                : stall == "imc_miss"                                       ? Resource::constant
                                : is_division_routine(flow_.steps()[step].function->symbol) ? Resource::division
                                                                                            : resources_[step];
      book(step, {resource, stall}, part, max_call_depth);
    });
  }

  /// The compiler's routines have no lines, and go to those of their calls.
  void book(std::size_t step, const StallCause& cause, double count, int depth) {
    const SourceLine& line = instruction_at(step).line;
    const StepNumbers calls =
        line.file.empty() && depth > 0 ? flow_.calls_of(*flow_.steps()[step].function) : StepNumbers();
    if (calls.empty()) {
      charges_[line][cause] += count;
    }
    share_out(calls, count, [&](std::size_t call, double part) { book(call, cause, part, depth - 1); });
  }

  [[nodiscard]] const Instruction& instruction_at(std::size_t step) const { return *flow_.steps()[step].instruction; }

  const ListedKernel& kernel_;
  ControlFlow flow_;
  std::vector<Resource> resources_;
  std::vector<double> executions_;  ///< Of each step, in no unit.
  std::map<std::string, std::map<std::size_t, double>> found_;
  double strays_ = 0;
  Charges charges_;
};

}  // namespace

Charges charge_samples(const ListedKernel& kernel, const probes::PcSamples& samples) {
  std::set<std::uint64_t> modules;
  for (const probes::SampledFunction& function : samples.functions) {
    if (function.symbol == kernel.symbol && function.code_hash != kernel.code_hash) {
      throw Error(fmt::format("the code of {} that was sampled is not the code that has the lines", kernel.instance),
                  "build for the card's own architecture, so that the driver compiles nothing");
    }
    if (function.symbol == kernel.symbol) {
      modules.insert(function.module);
    }
  }
  Charger charger(kernel);
  for (const probes::SampledFunction& function : samples.functions) {
    if (modules.contains(function.module) &&
        std::ranges::find(kernel.functions, function.symbol, &Function::symbol) != kernel.functions.end()) {
      charger.add(function);
    }
  }
  return std::move(charger).charge();
}

}  // namespace cubisect::explain
