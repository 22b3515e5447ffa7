#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "harness/base/error.hpp"
#include "probes/trace/host_accounts.hpp"
#include "probes/trace/intervals.hpp"
#include "probes/trace/kernel_name.hpp"

namespace cubisect::probes {
namespace {

using enum HostActivity;

template <typename Record>
std::string bytes_of(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

/// Writes one process's trace and samples. A sample's function is the path of its one frame's file.
class HostAccounts : public testing::Test {
 protected:
  static constexpr std::uint32_t main_thread = 7;

  HostAccounts() {
    std::filesystem::create_directories(folder_);
    record(wire::Start{.pid = main_thread, .rank = -1});
    record(wire::Shape{.symbol = 0}, "find");
    record(wire::Shape{.symbol = 1}, "fit");
  }
  ~HostAccounts() override { std::filesystem::remove_all(folder_); }

  template <typename Record>
  void record(const Record& fields, const std::string& text = "") {
    trace_ += bytes_of(wire::Header{Record::kind, static_cast<std::uint16_t>(sizeof fields + text.size())});
    trace_ += bytes_of(fields) + text;
  }

  void span(const std::string& name, TimeInterval time, wire::HostWork work = wire::HostWork::call,
            std::uint32_t thread = main_thread) {
    record(wire::HostSpan{time.start, time.end, thread, ++correlation_, work}, name);
  }

  /// Its call takes the 10 ns before `launched`.
  void kernel(std::uint32_t shape, std::uint64_t launched, TimeInterval time, std::uint32_t thread = main_thread) {
    span("cudaLaunchKernel_v7000", {launched - 10, launched}, wire::HostWork::call, thread);
    record(wire::Launch{time.start, time.end, shape, 0, correlation_});
  }

  void sample(const std::string& name, std::uint64_t time, std::uint64_t weight, std::uint32_t thread = main_thread,
              bool blocked = false) {
    stacks_.files.push_back({name});
    stacks_.stacks.push_back({{time, time, weight, thread, blocked}, {{stacks_.files.size() - 1, 0}}});
  }

  void account(const TraceOptions& options = {}) {
    record(wire::End{trace_.size()});
    std::ofstream(folder_ / "one.trace", std::ios::binary) << trace_;
    time_ = account_host_time(scan_traces(folder_), {&stacks_, 1}, options, [](const auto& file, const auto& stack) {
      return Charge{file.files[stack.frames[0].file].path};
    });
  }

  [[nodiscard]] HostCost cost(HostActivity activity, const std::string& name = "", bool in_span = true) const {
    const auto found = std::ranges::find_if(time_.costs, [&](const HostCost& one) {
      return one.activity == activity && one.name == name && one.in_span == in_span;
    });
    return found == time_.costs.end() ? HostCost{} : *found;
  }

  [[nodiscard]] double idle_in_span() const {
    double sum = 0;
    for (const HostCost& one : time_.costs) {
      sum += one.in_span && one.activity != other_thread ? one.idle_ns : 0;
    }
    return sum;
  }

 private:
  const std::filesystem::path folder_ = testing::TempDir() + "cubisect-host-test-" + std::to_string(getpid());
  std::string trace_{wire::magic};
  std::uint32_t correlation_ = 0;
  StackFile stacks_{.process = {.started = 1, .pid = main_thread, .rank = -1}};
  HostTime time_;
};

TEST_F(HostAccounts, GivesEachIdleMomentToOneActivity) {
  kernel(0, 90, {100, 1000});
  span("cudaMemcpy_ptds_v7000", {110, 1100});
  span("cuMemcpyDtoH_v2", {120, 1090});
  record(wire::Copy{1020, 1050, 4, 2});
  span("cuModuleLoad", {1200, 1700});
  span("", {1250, 1650}, wire::HostWork::module_loading);
  span("", {1300, 1600}, wire::HostWork::compilation, 0);
  sample("sort", 1800, 500);
  kernel(1, 1950, {2000, 3000});
  account();
  EXPECT_EQ(cost(call, "cudaMemcpy").total_ns, 990);
  EXPECT_EQ(cost(call, "cudaMemcpy").idle_ns, 70) << "neither the kernel that it waited for, nor the copy";
  EXPECT_EQ(cost(call, "cuMemcpyDtoH").count, 0);
  EXPECT_EQ(cost(copy, "device_to_host").idle_ns, 30);
  EXPECT_EQ(cost(call, "cuModuleLoad").idle_ns, 100);
  EXPECT_EQ(cost(module_loading).idle_ns, 100);
  EXPECT_EQ(cost(compilation).idle_ns, 300);
  EXPECT_EQ(cost(queue).idle_ns, 50);
  EXPECT_THAT(cost(function, "sort").places, testing::ElementsAre(testing::Pair("find to fit", 340)));
  EXPECT_EQ(idle_in_span(), 1000);
}

TEST_F(HostAccounts, BlamesTheThreadThatTheCardWaitsFor) {
  kernel(0, 90, {100, 1000});
  sample("hidden", 500, 900, 8);
  sample("prepare", 1500, 1000, 8);
  sample("join", 1500, 1000, main_thread, true);
  sample("helper", 1500, 700, 9);
  kernel(1, 2000, {2000, 3000}, 8);
  account();
  EXPECT_EQ(cost(function, "hidden").total_ns, 900);
  EXPECT_EQ(cost(function, "hidden").idle_ns, 0);
  EXPECT_EQ(cost(function, "prepare").idle_ns, 990);
  EXPECT_EQ(cost(function, "join").idle_ns + cost(other_thread, "join").idle_ns, 0);
  EXPECT_EQ(cost(other_thread, "helper").idle_ns, 700);
}

TEST_F(HostAccounts, LetsNoStraySampleSpeakForAllThatWasMissed) {
  kernel(0, 90, {100, 1000});
  sample("rare", 1500, 10);
  kernel(1, 2010, {2010, 3000});
  account();
  EXPECT_EQ(cost(function, "rare").idle_ns, 10);
  EXPECT_EQ(cost(function).idle_ns, 990);
}

TEST_F(HostAccounts, LeavesWhatComesBeforeTheEventsOutOfTheSpan) {
  for (std::uint64_t start = 1000; start <= 6000; start += 1000) {
    kernel(start % 2000 == 0 ? 1 : 0, start, {start, start + 500});
    span("cudaFree", {start + 600, start + 700});
  }
  account({.kernels = {.event_marker = "fit", .skip_events = 1}});
  EXPECT_EQ(idle_in_span(), 1000);
  EXPECT_EQ(cost(call, "cudaFree").count, 2);
  EXPECT_EQ(cost(call, "cudaFree", false).count, 4);
  EXPECT_EQ(cost(call, "cudaFree", false).places.at("fit to exit"), 100);
}

TEST_F(HostAccounts, LeavesTheTimeBetweenTwoRangesOutOfTheSpan) {
  std::uint32_t launches = 0;
  for (const std::uint32_t start : {1000, 5000}) {
    record(wire::Marker{start - 100U, start, main_thread, 1}, "step");
    for (const std::uint64_t time : {start, start + 1000}) {
      kernel(0, time, {time, time + 700});
      record(wire::Call{time - 10, main_thread, ++launches});
    }
    record(wire::Marker{start + 1100U, start, main_thread, 0});
  }
  account({.nvtx = true, .nvtx_range = "step"});
  EXPECT_EQ(idle_in_span(), 600);
}

TEST(HostAccountsWithoutKernels, FollowTheProgramAndNotItsShell) {
  const auto process = [](std::uint32_t pid, const std::string& name, bool blocked) {
    return StackFile{.process = {.started = 1'000'000, .pid = pid, .parent = pid - 1},
                     .files = {{name}},
                     .stacks = {{{1'000'000, 9'000'000, 8'000'000, pid, blocked}}}};
  };
  const std::vector files{process(1, "shell", true), process(2, "program", true)};
  const HostTime time =
      account_host_time({}, files, {}, [](const auto& file, const auto&) { return Charge{file.files[0].path}; });
  for (const HostCost& cost : time.costs) {
    EXPECT_EQ(cost.idle_ns, cost.name == "program" ? 8e6 : 0) << cost.name;
  }
  EXPECT_THAT(time.costs, testing::Contains(testing::Field(&HostCost::name, "program")));
}

TEST(HostAccountsWithoutKernels, FollowASleepingProgramAndNotTheFilterBehindIt) {
  const auto sleeper = [](std::uint32_t pid, const std::string& name, std::uint64_t life) {
    return StackFile{.process = {.started = 1'000'000, .pid = pid, .parent = 1},
                     .files = {{name}},
                     .stacks = {{{1'000'000, 1'000'000 + life, life, pid, true}}}};
  };
  const auto followed = [](const std::vector<StackFile>& files) {
    const HostTime time = account_host_time({}, files, {}, [](const auto& file, const auto&) {
      return Charge{.function = file.files[0].path, .is_own = file.files[0].path.starts_with("own")};
    });
    return std::ranges::max(time.costs, {}, &HostCost::idle_ns).name;
  };
  EXPECT_EQ(followed({sleeper(2, "own", 8'000'000), sleeper(3, "tee", 12'000'000)}), "own");
  EXPECT_EQ(followed({sleeper(2, "cat", 9'000'000), sleeper(3, "own", 8'000'000)}), "own");
  EXPECT_EQ(followed({sleeper(2, "own", 8'000'000), sleeper(3, "own filter", 9'000'000)}), "own");
  EXPECT_EQ(followed({sleeper(2, "python", 8'000'000), sleeper(3, "tee", 9'000'000)}), "python");
  EXPECT_EQ(followed({sleeper(2, "own setup", 1'000'000), sleeper(3, "python", 8'000'000)}), "python");
}

std::string stack_file_of(const std::vector<std::pair<stacks::EntryKind, std::string>>& records) {
  std::string body;
  for (const auto& [kind, bytes] : records) {
    body += bytes_of(stacks::EntryHeader{kind, static_cast<std::uint32_t>(bytes.size())}) + bytes;
    body.append((stacks::word_size - (body.size() % stacks::word_size)) % stacks::word_size, '\0');
  }
  stacks::Preamble preamble{.used = sizeof(stacks::Preamble) + body.size()};
  std::ranges::copy(stacks::magic, preamble.magic.begin());
  return bytes_of(preamble) + body;
}

TEST(StackFiles, FollowLibrariesThatComeAndGoAndAreRefusedWhenCut) {
  const std::string sample =
      bytes_of(stacks::StackSample{5, 6, 1}) + bytes_of(std::array<std::uint64_t, 2>{0x1010, 0x9000});
  const std::string whole =
      stack_file_of({{stacks::EntryKind::mapping, bytes_of(stacks::Mapping{0x1000, 0x2000, 0x40}) + "/a"},
                     {stacks::EntryKind::sample, sample},
                     {stacks::EntryKind::unfinished, ""},
                     {stacks::EntryKind::mapping, bytes_of(stacks::Mapping{0x1000, 0x3000}) + "/b"},
                     {stacks::EntryKind::sample, sample}});
  const StackFile file = read_stack_file(whole);
  ASSERT_EQ(file.stacks.size(), 2);
  EXPECT_THAT(file.stacks[0].frames, testing::ElementsAre(testing::FieldsAre(0, 0x50)));
  EXPECT_THAT(file.stacks[1].frames, testing::ElementsAre(testing::FieldsAre(1, 0x10)));
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(static_cast<void>(read_stack_file(whole.substr(0, size))), Error) << size;
  }
  for (const auto& damaged :
       {stack_file_of({{stacks::EntryKind{9}, ""}}), stack_file_of({{stacks::EntryKind::sample, "short"}}),
        stack_file_of({{stacks::EntryKind::sample, bytes_of(stacks::StackSample{6, 5, 1})}})}) {
    EXPECT_THROW(static_cast<void>(read_stack_file(damaged)), Error);
  }
}

TEST(FunctionName, IsQualifiedAndOtherwiseBare) {
  EXPECT_EQ(name_function("_ZL9host_workd.constprop.0"), "host_work");
  EXPECT_EQ(name_function("main._omp_fn.0"), "main");
  EXPECT_EQ(name_function("_ZNK3fit5TrackIdE6updateEi"), "fit::Track::update");
  EXPECT_EQ(name_function("_ZN12_GLOBAL__N_14sortIiEESt6vectorIT_SaIS2_EEv"), "sort");
  EXPECT_EQ(name_function("_ZZ4mainENKUliE_clEi"), "main::{lambda}");
  EXPECT_EQ(name_function("_ZN3VecltERKS_"), "Vec::operator<");
  EXPECT_EQ(name_function("_Znwm"), "operator new");
}

}  // namespace
}  // namespace cubisect::probes
