#include "harness/inspect/inspector.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <deque>
#include <future>
#include <mutex>
#include <numeric>
#include <set>

#include "harness/base/digest.hpp"
#include "harness/base/text.hpp"
#include "harness/git/trees.hpp"
#include "harness/inspect/scratch_slot.hpp"
#include "harness/process/files.hpp"
#include "harness/search/code_search.hpp"
#include "harness/workspace/build_trail.hpp"

namespace cubisect::inspect {

/// The kernel at one end of the row.
struct CompiledEnd {
  workspace::BuildRequest request;
  std::filesystem::path slot;
  std::vector<KernelSource> possible;
  std::optional<KernelSource> source;
  std::string code;
  std::set<std::string> tracked;  ///< The commit's files that the compile reads.
  GeneratedFiles generated;
};

struct KnownEnds {
  std::string key;
  std::array<CompiledEnd, 2> ends;
  bool need_own_builds = false;  ///< The last one's commands and generated files do not serve for other commits.
  std::string obstacle;          ///< Why compiles can tell nothing.
};

namespace {

namespace fs = std::filesystem;
using workspace::BuildRequest;

bool is_for_compilers(const fs::path& file) {
  constexpr std::array kinds{".c", ".cc", ".cpp", ".cxx", ".cu", ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".ipp"};
  return std::ranges::count(kinds, file.extension().native()) > 0;
}

class Inspector {
 public:
  Inspector(const InspectRequest& request, const git::Repository& repository, const workspace::Options& options,
            KnownEnds& known)
      : request_(request),
        repository_(repository),
        options_(options),
        width_(std::stoul(workspace::jobs_for(options.jobs))),
        ends_(known.ends),
        needs_own_build_(known.need_own_builds) {}

  [[nodiscard]] int compiles() const { return compiles_; }

  /// Returns what keeps the kernel from being compiled at other commits, if anything does.
  std::string learn_ends() {
    for (const CompiledEnd& end : ends_) {
      if (end.possible.empty()) {
        return fmt::format("nvcc was not seen to compile it at {:.8}", end.request.commit);
      }
    }
    compile_ends();
    for (const CompiledEnd& end : ends_) {
      if (!end.source) {
        return fmt::format("its file does not compile alone at {:.8}", end.request.commit);
      }
    }
    if (input_key(ends_[0].request) == input_key(ends_[1].request) && ends_[0].code != ends_[1].code) {
      return "its code changes through a file that a program of the build makes";
    }
    // Otherwise every commit would seem not to compile.
    if (request_.wants_codes && needs_own_build_ && codes_at({0}).front() != ends_[0].code) {
      return "its flags differ, and the build could not be made to tell them";
    }
    return "";
  }

  Inspection all_codes() {
    std::vector<std::size_t> inner(request_.commits.size() - 2);
    std::iota(inner.begin(), inner.end(), 1);
    Inspection found{.codes = {ends_[0].code}};
    for (const std::optional<std::string>& code : codes_at(inner)) {
      found.codes.push_back(code.value_or(""));
    }
    found.codes.push_back(ends_[1].code);
    std::ranges::copy(inputs(), std::back_inserter(found.inputs));
    return found;
  }

  Inspection changes(const MayGoOn& may_go_on) {
    std::vector<std::string> inputs;
    std::ranges::transform(request_.commits, std::back_inserter(inputs),
                           [&](const auto& one) { return input_key(one); });
    search::CodeSearch search(inputs);
    search.record(0, ends_[0].code);
    search.record(request_.commits.size() - 1, ends_[1].code);
    for (std::vector<std::size_t> round;
         !(round = search.next({compile_seconds_ / std::max(request_.build_seconds, 1e-3), width_})).empty() &&
         may_go_on("compiling the kernel at " + counted(round.size(), "commit"));) {
      const auto codes = codes_at(round);
      for (std::size_t n = 0; n < round.size(); ++n) {
        search.record(round[n], codes[n]);
      }
    }
    Inspection found = search.result();
    found.remark = fmt::format("it is compiled from {}; {}",
                               ends_[1].source->files.front().source_path().filename().native(), found.remark);
    return found;
  }

 private:
  /// Does `task` for each number below `count`, and keeps the time that one took.
  void side_by_side(std::size_t count, const std::function<void(std::size_t, ScratchSlot&)>& task) {
    const std::size_t threads = std::min(count, width_);
    while (slots_.size() < threads) {
      slots_.emplace_back(repository_.root(), options_, slots_.size());
    }
    const auto start = std::chrono::steady_clock::now();
    std::atomic<std::size_t> next = 0;
    std::vector<std::future<void>> running;
    running.reserve(threads);
    for (std::size_t thread = 0; thread < threads; ++thread) {
      running.push_back(std::async(std::launch::async, [&, thread] {
        for (std::size_t n = next++; n < count; n = next++) {
          task(n, slots_[thread]);
        }
      }));
    }
    std::ranges::for_each(running, &std::future<void>::get);
    const double turns = std::max(1.0, std::ceil(static_cast<double>(count) / static_cast<double>(width_)));
    compile_seconds_ = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / turns;
  }

  std::optional<std::string> compile(const std::optional<KernelSource>& source, const ScratchSlot& slot) {
    compiles_ += source ? static_cast<int>(source->files.size()) : 0;
    return source ? compile_kernel(*source, request_.kernel, slot.outputs()) : std::nullopt;
  }

  /// Sorts what a compile reads into the commit's files and those that its build made.
  void take_reads(CompiledEnd& end, const KernelSource& source, const ScratchSlot& slot) {
    const std::set<fs::path> files = files_read(source, slot.outputs());
    const std::scoped_lock lock(repository_in_use_);
    git::TreeReader tree(repository_.objects(), end.request.commit, end.request.mounts);
    for (const fs::path& file : files) {
      const fs::path in_commit = file.lexically_relative("source");
      if (*file.begin() == "source" && !tree.kind_of(in_commit).empty()) {
        end.tracked.insert(in_commit);
      } else {
        end.generated[file] = replaced(process::read_file(source.slot / file), source.slot, any_slot);
      }
    }
  }

  void compile_end(CompiledEnd& end, const ScratchSlot& slot) {
    for (std::size_t n = 0; n < end.possible.size() && end.code.empty(); ++n) {
      KernelSource source = end.possible[n];
      do {
        end.code = compile(source, slot).value_or("");
      } while (!end.code.empty() && add_called_files(source, slot.outputs()));
      if (!end.code.empty()) {
        take_reads(end, source, slot);
        end.source = std::move(source);
      }
    }
  }

  /// The first commit's code, had the last one's build compiled it.
  std::optional<std::string> borrowed_code(const KernelSource& like, ScratchSlot& slot) {
    CompiledEnd last{ends_[1].request};
    take_reads(last, like, slot);
    return compile(slot.borrow(ends_[0].request, like, last.generated), slot);
  }

  /// One build's commands and generated files serve for all commits if they give the other end its own code.
  void compile_ends() {
    const KernelSource& guess = ends_[1].possible.front();
    std::optional<std::string> borrowed;
    // A core to spare tries that at once, before the last commit's file is known for sure.
    const bool tries_early = width_ > ends_.size();
    side_by_side(ends_.size() + (tries_early ? 1 : 0), [&](std::size_t n, ScratchSlot& slot) {
      if (n < ends_.size()) {
        compile_end(ends_[n], slot);
      } else {
        borrowed = borrowed_code(guess, slot);
      }
    });
    if (!ends_[0].source || !ends_[1].source) {
      return;
    }
    const KernelSource& last = *ends_[1].source;
    if (ends_[0].source->moved_to(last.slot).files == last.files && ends_[0].generated == ends_[1].generated) {
      return;
    }
    if (!tries_early || last.files != guess.files) {
      side_by_side(1, [&](std::size_t, ScratchSlot& slot) { borrowed = borrowed_code(last, slot); });
    }
    needs_own_build_ = borrowed != ends_[0].code;
    if (needs_own_build_) {
      take_in_the_build();
    }
  }

  /// Flags, pins or generated sources differ in a way that matters, so the files that steer the build are inputs too.
  void take_in_the_build() {
    for (CompiledEnd& end : ends_) {
      for (const process::FileUse& use : workspace::BuildTrail::read(end.slot).uses) {
        if (use.takes_content() && !use.path.starts_with('/') && !is_for_compilers(use.path)) {
          end.tracked.insert(use.path);
        }
      }
    }
    // Only a file that is the same at both ends may stand in for another commit's.
    std::erase_if(ends_[1].generated, [&](const auto& file) {
      const auto first = ends_[0].generated.find(file.first);
      return first != ends_[0].generated.end() && first->second != file.second;
    });
  }

  [[nodiscard]] std::set<std::string> inputs() const {
    std::set<std::string> files = ends_[0].tracked;
    files.insert(ends_[1].tracked.begin(), ends_[1].tracked.end());
    return files;
  }

  [[nodiscard]] std::string input_key(const BuildRequest& commit) const {
    git::TreeReader tree(repository_.objects(), commit.commit, commit.mounts);
    std::string text = flags::build_key(commit.plan, "");
    for (const std::string& file : inputs()) {
      text += tree.content_of(file) + '\n';
    }
    return digest(text);
  }

  std::vector<std::optional<std::string>> codes_at(const std::vector<std::size_t>& numbers) {
    std::vector<std::optional<std::string>> codes(numbers.size());
    side_by_side(numbers.size(), [&](std::size_t n, ScratchSlot& slot) {
      const BuildRequest& commit = request_.commits[numbers[n]];
      const CompiledEnd& last = ends_[1];
      codes[n] = compile(needs_own_build_ ? slot.configure(commit, *last.source, last.generated)
                                          : slot.borrow(commit, *last.source, last.generated),
                         slot);
    });
    return codes;
  }

  const InspectRequest& request_;
  const git::Repository& repository_;
  const workspace::Options& options_;
  std::size_t width_;
  std::array<CompiledEnd, 2>& ends_;
  bool& needs_own_build_;
  std::deque<ScratchSlot> slots_;
  std::mutex repository_in_use_;
  std::atomic<int> compiles_ = 0;
  double compile_seconds_ = 0;
};

}  // namespace

Inspection inspect_kernel(const InspectRequest& request, const workspace::BuiltSlot& first,
                          const workspace::BuiltSlot& last, const workspace::Options& options, const MayGoOn& may_go_on,
                          std::shared_ptr<KnownEnds>& known) {
  if (!may_go_on("compiling the kernel")) {
    return {};
  }
  for (const BuildRequest& commit : request.commits) {
    workspace::make_commit(*last.repository, commit);
  }
  const auto end_of = [&](const BuildRequest& commit, const workspace::BuiltSlot& built) {
    return CompiledEnd{commit, built.folder(), possible_sources(commit, built, request.kernel)};
  };
  const BuildRequest& oldest = request.commits.front();
  const BuildRequest& newest = request.commits.back();
  const std::string key =
      fmt::format("{} {} {} {} {} {} {}", flags::build_key(oldest.plan, "") + oldest.commit, first.places.source,
                  flags::build_key(newest.plan, "") + newest.commit, last.places.source, request.kernel.names,
                  request.kernel.full_names, request.kernel.architecture);
  // A search along a row weighs its compiles by the time that those of the ends took.
  const bool is_known = known && known->key == key && request.wants_codes;
  if (!is_known) {
    known = std::make_shared<KnownEnds>(KnownEnds{.ends = {end_of(oldest, first), end_of(newest, last)}});
  }
  Inspector inspector(request, *last.repository, options, *known);
  if (!is_known) {
    known->obstacle = inspector.learn_ends();
    known->key = request.wants_codes ? key : "";
  }
  Inspection found = !known->obstacle.empty() ? Inspection{.remark = known->obstacle}
                     : request.wants_codes    ? inspector.all_codes()
                                              : inspector.changes(may_go_on);
  found.compiles = inspector.compiles();
  return found;
}

}  // namespace cubisect::inspect
